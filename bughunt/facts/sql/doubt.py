"""Whether a row that code takes for granted may really be missing. Most such rows are always there."""

from __future__ import annotations

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.query import Query
from bughunt.concepts.routes.inputs import client_values_in
from bughunt.core.naming import words
from bughunt.facts.callers import callers_of
from bughunt.facts.sql.first_rows import first_failing, holders_of
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.shapes import dotted, user_of

_WARY_CALLERS = 3
_ASSERTS = frozenset({"ensure", "assert", "require"})


def is_vouched_for(repo: Repo, call: ir.Call, query: Query) -> bool:
    """Whether a test, an insert, an assertion or another row's reference shows that the row is there.

    Here and below, `call` sends `query`, or is a call of a helper that returns its row.
    """
    keys = [each for each in _keys_of(call, query) if not isinstance(each, ir.Literal)]
    earlier = [each for each in call.scope.find(ir.Call) if each.end <= call.start]
    sent = filter(None, (query_of(repo, each) for each in earlier))
    if any(each.kind in ("insert", "upsert") and each.table == query.table for each in sent):
        return True
    asserted = {value.text for each in earlier if _ASSERTS.intersection(words(each.name)[:1]) for value in each.args}
    is_by_id = query.node is not call or all(each.column in ("id", "pk") for each in query.filters)
    references = (member for each in keys for member in each.find(ir.Member) if words(member.name)[-1:] == ("id",))
    is_referred_to = is_by_id and any(references) and not is_picked_by_client(repo, call, query)
    return is_referred_to or any(each.text in asserted for each in keys) or _is_probed_first(call)


def is_picked_by_client(repo: Repo, call: ir.Call, query: Query) -> bool:
    return any(client_values_in(repo, each) for each in _keys_of(call, query))


def is_miss_expected(call: ir.Call, query: Query) -> bool:
    """Whether the read opens a `try` that catches the error for no row, which such a read never raises."""
    guard = call.enclosing(ir.Try)
    handlers = guard.handlers if guard and guard.body.statements[0] is call.statement else []
    caught = {dotted(kind).rpartition(".")[2] for handler in handlers for kind in handler.types}
    return not caught.isdisjoint(query.traits.get("not_found", ()))


def is_optional_result_unpacked(repo: Repo, call: ir.Call, query: Query) -> bool:
    """A helper's result then has no name, so that nothing further on can test it."""
    user = user_of(call)[1]
    is_unpacked = isinstance(user, ir.Assign) and isinstance(user.target, ir.List)
    return is_unpacked and query.node is not call and _is_tested_elsewhere(repo, call)


def _keys_of(call: ir.Call, query: Query) -> list[ir.Node]:
    if query.node is not call:
        return [*call.args, *call.keywords]
    return [*query.params, *filter(None, (each.value for each in query.filters))]


def _is_probed_first(call: ir.Call) -> bool:
    """Whether a test on the way here has run the same read, or has measured the query that it is taken from."""
    source = call.receiver if call.is_python and not call.args else None
    spellings = {call.text, *([source.text] if source else [])}
    tested = (node for test, _ in conditions_at(call) for node in test.find(ir.Node) if not node.contains(call))
    return any(isinstance(node, ir.Call | ir.Name | ir.Member) and node.text in spellings for node in tested)


def _is_tested_elsewhere(repo: Repo, call: ir.Call) -> bool:
    """Whether nearly all of the helper's other callers, if it has any, allow for no row."""
    helper = callee_of(repo, call)
    callers = callers_of(repo, helper) if helper else []
    others = [each for each in callers or () if each is not call]
    trusting = sum(first_failing(holders_of(each)) is not None for each in others)
    return callers is not None and len(others) - trusting >= _WARY_CALLERS * trusting
