"""What a handler changes, and the branches into which an action's name divides it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.routes.inputs import client_values_in
from bughunt.concepts.routes.route import Route
from bughunt.concepts.transactions.control import role_of
from bughunt.concepts.transactions.writes import write_of
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.objects import working_calls
from bughunt.facts.summaries import effects_of
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.flow import can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_KINDS = {
    **dict.fromkeys(("delete", "destroy", "remove", "purge", "revoke"), "delete"),
    **dict.fromkeys(("update", "upsert", "archive", "cancel", "transfer", "approve", "regenerate"), "update"),
    **dict.fromkeys(("create", "insert"), "insert"),
    "save": "save",
}
_NOT_STORAGE = Pattern(
    r"(.*\.)?(\w*cache|\w*cookies?|headers|searchParams|params|kwargs|context|ctx|data|res|response|resp|session|os"
    r"|fs|crypto|\w*hash\w*)(\(\))?"
)
_READING_VERBS = frozenset({"get", "list", "test", "check", "search", "preview", "validate", "lookup", "info"})


class Change(NamedTuple):
    """`kind` is "insert", "update", "upsert", "delete" or "save"."""

    call: ir.Call
    kind: str


class Branch(NamedTuple):
    action: str
    test: Node
    body: ir.Block


@memoised
def changes_in(repo: Repo, handler: ir.Function) -> list[Change]:
    """The handler's own calls that write stored data: by their queries or, where those are out of sight, by name."""
    return [Change(call, kind) for call in working_calls(repo, handler) if (kind := _kind_of(repo, call))]


def is_plain_change(repo: Repo, call: ir.Call) -> bool:
    """Whether the change is what the call is for, and not something that a helper does on its way."""
    is_named = _kind_named(call) is not None or role_of(repo, call) == "commit"
    return is_named or any(write_of(repo, each) for each in call.find(ir.Call))


def attributes_stored_by(repo: Repo, call: ir.Call) -> list[ir.Member]:
    """For a session's commit, the attributes that were assigned before it."""
    assigns = call.scope.find(ir.Assign) if call.is_python and role_of(repo, call) == "commit" else ()
    return [
        each.target
        for each in assigns
        if isinstance(each.target, ir.Member) and can_follow(each, call) and each.end <= call.start
    ]


def _kind_named(call: ir.Call) -> str | None:
    """By its first word, or by the last of `findByIdAndDelete`."""
    said = words(call.name) or ("",)
    return _KINDS.get(said[-1] if said[0] == "find" and said[-2:-1] == ("and",) else said[0])


def _kind_of(repo: Repo, call: ir.Call) -> str | None:
    if attributes_stored_by(repo, call):
        return "save"
    named = _kind_named(call)
    writes = [effect.what.kind for each in call.find(ir.Call) for effect in effects_of(repo, each, write_of, 2)]
    if writes:
        return named or writes[0]
    if call.name.startswith("_") and callee_of(repo, call):
        return None  # A private helper in plain sight, which writes nothing.
    receiver = dotted(call.receiver) if call.receiver else ""
    if named is None or (_NOT_STORAGE.fullmatch(receiver) and not receiver.endswith("db.session")):
        return None
    if call.name in _KINDS and call.args and receiver.isidentifier() and receiver.islower() and receiver != "db":
        return named if not call.is_python and isinstance(call.parent, ir.Await) else None  # Else a dict, list or Map.
    return named if named != "insert" or call.name in _KINDS or callee_of(repo, call) is None else None


def action_branches(repo: Repo, route: Route) -> list[Branch]:
    """The arms of the handler's largest choice between names that the client sends, such as `body.action`."""
    by_selector: dict[tuple[str, ...], list[Branch]] = {}
    for selector, branch in _arms(route.handler):
        for value in client_values_in(repo, selector)[:1]:
            by_selector.setdefault(value.keys, []).append(branch)
    return max(by_selector.values(), key=len, default=[])


def method_branches(route: Route) -> list[Branch]:
    """The arms of a handler that serves several HTTP methods."""
    return [branch for selector, branch in _arms(route.handler) if dotted(selector) in ("req.method", "request.method")]


def _arms(handler: ir.Function) -> Iterator[tuple[Node, Branch]]:
    for branch in handler.find(ir.If):
        test = branch.test
        if isinstance(test, ir.Op) and test.operator == "==" and (action := string_of(test.operands[-1])):
            yield test.operands[0], Branch(action, test, branch.then)
    for switch in handler.find(ir.Switch):
        for case in switch.cases:
            if case.test and case.body.statements and (action := case.test.text.strip("'\"")):
                yield switch.subject, Branch(action, case.test, case.body)


@memoised
def only_reads(repo: Repo, route: Route) -> bool:
    """By its method or name, or because it queries and changes nothing, as a search sent by POST does."""
    if route.is_read or route.is_socket:
        return route.is_read
    names = (route.handler.name, (route.path or "").rstrip("/").rpartition("/")[2].rpartition(".")[2])
    if any(_READING_VERBS.intersection(words(name)[:1]) or "preview" in words(name) for name in names):
        return True
    if route.method in ("PUT", "PATCH", "DELETE") or changes_in(repo, route.handler):
        return False
    calls = working_calls(repo, route.handler)
    return route.method == "ANY" or any(
        effects_of(repo, each, query_of, 2) for call in calls for each in call.find(ir.Call)
    )
