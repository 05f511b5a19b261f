"""Uses of an ORM session, or of its rows, at a time when the session refuses them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.transactions.control import role_of
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.summaries import Effect, calls_run_by, effects_of
from bughunt.facts.transactions.joining import is_shared
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import origin_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import dotted

_EXPECTS_FAILURE = Pattern(r"IntegrityError|StaleDataError|DataError|UniqueViolation")
_FLUSHES = ("commit", "flush")
_TALKS = frozenset({*_FLUSHES, "query", "execute", "exec", "scalar", "scalars", "get", "refresh", "merge"})
_RECOVERS = frozenset({"close", "remove", "begin_nested", "begin", "reset"})


class FailedSession(NamedTuple):
    """`flush` fails, `handler` takes the error and does not roll back, and `use` then needs the same session."""

    flush: Effect[Node]
    handler: ir.Catch
    use: ir.Call


@found_at(ir.Catch)
def failed_sessions(repo: Repo, handler: ir.Catch) -> list[FailedSession]:
    guarded = handler.parent
    if not isinstance(guarded, ir.Try) or not any(_EXPECTS_FAILURE.search(each.text) for each in handler.types):
        return []
    tried = list(calls_run_by(guarded.body))
    flush = next((each for call in tried for each in effects_of(repo, call, _flushed, 2)), None)
    if flush is None or not (flush.is_direct or is_shared(flush.what)):
        return []
    block = next((each for each in flush.call.ancestors() if _opens(each, flush.what)), None)
    if (block and not block.contains(handler)) or _recovers(repo, [*tried, *handler.find(ir.Call)]):
        return []
    steps = reach_after(
        handler.body, until=lambda step: _recovers(repo, step.find(ir.Call)) or _renews(step, flush.what)
    ).steps
    calls = (call for step in steps if block is None or block.contains(step) for call in step.find(ir.Call))
    use = next((call for call in calls if _needs(repo, call, flush.what)), None)
    return [FailedSession(flush, handler, use)] if use else []


def _opens(block: Node, session: Node) -> bool:
    return isinstance(block, ir.With) and dotted(block.target) == dotted(session)


def _renews(step: Node, session: Node) -> bool:
    is_assigned = isinstance(step, ir.Assign) and dotted(step.target) == dotted(session)
    return is_assigned or (step.parent is not None and _opens(step.parent, session))


def _session_of(call: ir.Call) -> Node | None:
    session = call.receiver
    is_named = session is not None and words(dotted(session))[-1:] in (("session",), ("db",))
    return session if is_named and call.is_python else None


def _flushed(repo: Repo, call: ir.Call) -> Node | None:
    session = _session_of(call) if call.name in _FLUSHES else None
    is_driver = session is not None and words(dotted(session))[-1] == "db" and "Session" not in origin_of(repo, session)
    return None if is_driver else session


def _used(repo: Repo, call: ir.Call) -> str | None:
    """The session as it is written; "" for a model's own query, which goes through the project's global one."""
    if call.name in _TALKS and (session := _session_of(call)):
        return dotted(session)
    return "" if ".query." in dotted(call.callee) and (query := query_of(repo, call)) and query.is_run else None


def _needs(repo: Repo, call: ir.Call, session: Node) -> bool:
    if not is_shared(session):
        return _used(repo, call) == dotted(session)
    return any(each.what in ("", dotted(session)) for each in effects_of(repo, call, _used, 2))


def _recovery(repo: Repo, call: ir.Call) -> bool | None:
    is_on_session = call.name in _RECOVERS and _session_of(call) is not None
    return is_on_session or "rollback" in call.name or role_of(repo, call) in ("scope", "savepoint") or None


def _recovers(repo: Repo, calls: Sequence[ir.Call]) -> bool:
    return any(effects_of(repo, call, _recovery, 2) for call in calls)
