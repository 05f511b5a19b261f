"""Whether a row that code takes for granted may really be missing. Most such rows are always there."""

from __future__ import annotations

from bughunt.concepts.queries.absence import is_tested
from bughunt.concepts.queries.query import Query
from bughunt.concepts.routes.inputs import client_values_in
from bughunt.core.naming import words
from bughunt.facts.brevity import takes_any_input
from bughunt.facts.callers import callers_of
from bughunt.facts.sql.first_rows import FirstRow, first_failing, holders_of
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.shapes import dotted, user_of

_STANDING_ROWS = frozenset({"default", "current", "own"})
_WARY_CALLERS = 3


def is_in_doubt(repo: Repo, call: ir.Call, query: Query) -> bool:
    """`call` sends `query`, or is a call of a helper that returns its row."""
    is_direct, given = query.node is call, _keys_of(call, query)
    if _is_probed_first(call):
        return False
    if any(client_values_in(repo, each) for each in given):
        return True
    if any(words(member.name)[-1:] in (("id",), ("user",)) for each in given for member in each.find(ir.Member)):
        return False  # Another row, or the session, refers to it.
    if given and all(words(each.text) == ("tenant", "id") for each in given):
        return False  # The code runs on behalf of that tenant.
    if not is_direct:
        is_plain = _is_unpacked(call) or takes_any_input(repo, call.scope)
        return is_plain and _STANDING_ROWS.isdisjoint(words(call.name)) and _is_tested_elsewhere(repo, call, 0)
    names = (name for each in (*query.conditions, *given) for name in each.find(ir.Name))
    has_input = any((variable := variable_of(name)) and variable.scope is not name.module for name in names)
    is_standing_row = not (query.sql or has_input or query.order) and query.is_whole
    return not is_standing_row and takes_any_input(repo, call.scope)


def is_known_to_be_missed(repo: Repo, call: ir.Call, row: FirstRow) -> bool:
    """Whether the project itself says that the row may be missing, and nothing on the way can have made sure of it."""
    is_direct = row.query.node is call
    if not any(client_values_in(repo, each) for each in _keys_of(call, row.query)):
        return not is_direct and _is_unpacked(call)
    tries = (each for each in call.ancestors() if isinstance(each, ir.Try) and each.body.contains(call))
    caught = {dotted(kind).rpartition(".")[2] for each in tries for handler in each.handlers for kind in handler.types}
    return (
        not caught.isdisjoint(row.query.traits.get("not_found", ()))
        or any(isinstance(user_of(each)[1], ir.If | ir.Op) and is_tested(each) for each in row.holders)
        or (not is_direct and _is_tested_elsewhere(repo, call, _WARY_CALLERS))
    )


def _keys_of(call: ir.Call, query: Query) -> list[ir.Node]:
    if query.node is not call:
        return [*call.args, *call.keywords]
    return [*query.params, *filter(None, (each.value for each in query.filters))]


def _is_unpacked(call: ir.Call) -> bool:
    """Its result then has no name, so that nothing further on can test it."""
    user = user_of(call)[1]
    return isinstance(user, ir.Assign) and isinstance(user.target, ir.List)


def _is_probed_first(call: ir.Call) -> bool:
    """Whether a test on the way here has run the same read, or has measured the query that it is taken from."""
    source = call.receiver if call.is_python and not call.args else None
    spellings = {call.text, *([source.text] if source else [])}
    tested = (node for test, _ in conditions_at(call) for node in test.find(ir.Node) if not node.contains(call))
    return any(isinstance(node, ir.Call | ir.Name | ir.Member) and node.text in spellings for node in tested)


def _is_tested_elsewhere(repo: Repo, call: ir.Call, least: int) -> bool:
    """Whether nearly all of the helper's other callers, and at `least` so many, allow for no row."""
    helper = callee_of(repo, call)
    callers = callers_of(repo, helper) if helper else []
    others = [each for each in callers or () if each is not call]
    trusting = sum(first_failing(holders_of(each)) is not None for each in others)
    return callers is not None and len(others) - trusting >= max(least, _WARY_CALLERS * trusting)
