"""How code prepares for Django's `get` to find no row."""

from __future__ import annotations

from bughunt.concepts.tables.table import Table
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.querysets import model_class
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import lineage
from bughunt.syntax import ir
from bughunt.syntax.flow import implied_by
from bughunt.syntax.shapes import is_null, user_of

_REFUSES = Pattern(r"40[034]|not_?found|bad_?request|redirect")


def absence_test_after(call: ir.Call) -> ir.Node | None:
    """The test of the next statement, if that refuses the request when the result is None."""
    statement = user_of(call)[1]
    if not isinstance(statement, ir.Assign) or not isinstance(block := statement.parent, ir.Block):
        return None
    following = next((each for each in block.statements if each.start > statement.start), None)
    if not isinstance(following, ir.If):
        return None
    (test, holds), *others = implied_by(following.test, True)
    if isinstance(test, ir.Op) and test.operator in ("==", "!=") and is_null(test.operands[1]):
        holds = holds == (test.operator == "!=")
        test = test.operands[0]
    branch = following.otherwise if holds else following.then
    is_answered = branch and _REFUSES.search(branch.text)
    return following.test if is_answered and not others and test.text == statement.target.text else None


def catches_unrelated_model(repo: Repo, kind: ir.Member, table: Table, guard: ir.Try, lookup: ir.Call) -> bool:
    """Whether the handler is for an unrelated model, which nothing under it can be looking up."""
    other = model_class(repo, kind.base)
    if other is None or not isinstance(table.node, ir.Class) or other.name == table.name:
        return False
    if other.node in lineage(repo, table.node) or not guard.contains(kind):
        return False
    calls = [each for each in guard.body.find(ir.Call) if each is not lookup]
    lookups = [each for each in calls if each.name in ("get", "aget", "latest", "earliest") and not each.args[:1]]
    names = {each.name.replace("_", "").lower() for each in guard.body.find(ir.Member)}
    is_reached = other.model in guard.body.text or any(name and name in other.model.lower() for name in names - {"get"})
    return not (lookups or is_reached or any(callee_of(repo, each) for each in calls))
