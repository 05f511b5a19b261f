"""What is lost when a stretch of code fails unnoticed."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.failures.handlers import is_logging, is_tidying
from bughunt.concepts.failures.success import is_in_predicate
from bughunt.concepts.outside.calls import outside_call
from bughunt.concepts.queries.finder import query_of
from bughunt.core.naming import words
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import catches_everything
from bughunt.syntax.shapes import dotted, is_discarded, symbol_of, user_of

_CHANGES = frozenset(
    {"save", "insert", "upsert", "commit", "charge", "refund", "transfer", "pay", "persist", "store", "upload"}
    | {"create", "update", "delete", "write", "enqueue", "process", "submit", "apply", "cancel", "sync", "import"}
)
_FETCHES = frozenset({"fetch", "query", "send", "call", "execute", "download"})
_ALSO_COMPUTES = frozenset({"create", "update", "process", "import", "apply"})
_BEST_EFFORT = frozenset(
    {"close", "cleanup", "clean", "dispose", "disconnect", "destroy", "kill", "terminate", "shutdown", "stop", "quit"}
    | {"notify", "notification", "notifications", "analytics", "metric", "metrics", "telemetry", "track", "statsd"}
    | {"cache", "ping", "heartbeat", "rollback", "unlink", "rm", "rmtree", "rmdir", "temp", "tmp", "teardown", "del"}
    | {"exit", "prefetch", "preload", "warm", "try", "safe", "safely", "maybe", "optional", "quietly", "sentry"}
    | {"release", "unsubscribe", "abort", "sleep", "slack", "progress", "seen", "stats", "welcome", "effort"}
    | {"drop"}
)
_FOCUSED = 3
"""A `try` of more statements than this is not about any one read or minor step."""
_PROBES = frozenset(
    {"parse", "loads", "load", "decode", "int", "float", "is", "has", "can", "check", "exists", "access", "stat"}
    | {"get", "read", "find", "validate", "verify", "test", "require", "append", "push", "add", "set", "remove", "pop"}
    | {
        "inspect",
        "emit",
        "callback",
        "update",
        "write",
        "extend",
        "setattr",
        "mkdir",
        "makedirs",
        "chmod",
        "seek",
        "flush",
        "assert",
        "setlocale",
    }
)


class Stake(NamedTuple):
    """`kind` is "write" (data changes), "read" (a query's rows), "work" (a step done for its effect) or "other"."""

    kind: str
    call: ir.Call


def stake_in(repo: Repo, guarded: Node) -> Stake | None:
    """The call that matters most there; None for parsing, probing, tidying up and best-effort extras."""
    if is_in_predicate(guarded) or not _BEST_EFFORT.isdisjoint(words(symbol_of(guarded).rpartition(".")[2])):
        return None
    calls = [call for call in guarded.find(ir.Call) if not (is_logging(call) or is_tidying(call))]
    calls = [call for call in calls if not _has_own_handler(call, guarded)]
    stakes = [stake for call in calls if (stake := stake_of(repo, call))]
    if isinstance(guarded, ir.Block) and len(guarded.statements) > _FOCUSED:
        stakes = [stake for stake in stakes if stake.kind == "write"]
    return min(stakes, key=lambda stake: ("write", "read", "work", "other").index(stake.kind), default=None)


def _has_own_handler(call: ir.Call, guarded: Node) -> bool:
    attempt = call.enclosing(ir.Try)
    if attempt is None or not guarded.contains(attempt):
        return False
    return attempt.body.contains(call) and any(map(catches_everything, attempt.handlers))


def stake_of(repo: Repo, call: ir.Call) -> Stake | None:
    if is_best_effort(call):
        return None
    if query := query_of(repo, call):
        return Stake("write", call) if query.is_write else Stake("read", call) if query.table else None
    name = words(call.name)
    if outside := outside_call(repo, call):
        is_extra = outside.url is not None and not _BEST_EFFORT.isdisjoint(words(outside.url.text))
        return Stake("write", call) if outside.changes_something and not is_extra else None
    is_awaited = isinstance(call.parent, ir.Await)
    if call.is_new or not name or (name in (("update",), ("sync",)) and not is_awaited and not call.keywords):
        return None
    if name == ("cancel",) and not call.args:
        return None  # Of a stream or a task, which is tidying up.
    if name[0] in _CHANGES and (is_awaited or is_discarded(call) or name[0] not in _ALSO_COMPUTES):
        return Stake("write", call)
    variable = variable_of(call.callee)
    is_handed_in = variable is not None and isinstance(variable.own[0].site, ir.Loop | ir.Param)
    is_work = is_discarded(call) and (is_awaited or call.is_python or call.receiver is None)
    if name[0] in _PROBES or is_handed_in:
        return None
    is_remote = name[0] in _FETCHES and len(name) > 1 and isinstance(user_of(call)[1], ir.Return)
    is_kept = isinstance(user_of(call)[1], ir.Assign) and not call.name[:1].isupper() and (call.is_python or is_awaited)
    return Stake("work", call) if is_work or is_remote else Stake("other", call) if is_kept else None


def is_best_effort(call: ir.Call) -> bool:
    """Whether the callee's name marks it as an extra, such as a notification or a metric."""
    return not _BEST_EFFORT.isdisjoint(words(dotted(call.callee)))
