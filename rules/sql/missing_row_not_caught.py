from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    callee_of,
    dotted,
    implied_by,
    ir,
    is_null,
    lineage,
    place_of,
    quoted,
    rule,
    tries_around,
    user_of,
)
from bughunt.api.schema import Table, is_overridden, model_class, queried_by

_REFUSES = Pattern(r"40[034]|not_?found|bad_?request|redirect")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=ir.Call)
def missing_row_not_caught(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """Code prepares for Django's `get` to find no row, but in a way that never takes effect.

    Why it breaks: `get` raises its own model's `DoesNotExist`. That passes a handler for another model's, and skips a
    test for None, so the request fails in just the case that was meant to be handled.

    Fires on: a `try` that catches only the `DoesNotExist` of a model which nothing in it looks up; and a `get` with
    no handler whose result is at once tested, to refuse the request if it is absent (medium).

    Quiet on: a handler for the model, its parent or any error; a `try` that also reaches the other model or calls the
    project's own code; and managers with their own `get`.
    """
    if call.name not in ("get", "aget") or not call.is_python or not call.keywords:
        return
    guards = list(tries_around(call))
    caught = [kind for each in guards for handler in each.handlers for kind in handler.types or [handler]]
    missing = [kind for kind in caught if isinstance(kind, ir.Member) and kind.name == "DoesNotExist"]
    test = None if guards or call.enclosing(ir.With) else _test_for_absence(call)
    if not (test or missing) or any(dotted(kind).endswith(("Exception", "ObjectDoesNotExist", "?")) for kind in caught):
        return
    rows = queried_by(repo, call)
    if rows is None or is_overridden(repo, rows.table, call.name):
        return
    if not all(_is_of_no_use(repo, kind, rows.table, guards[0], call) for kind in missing):
        return
    model = rows.table.model
    yield Finding(
        test or missing[0],
        bug=f"`{call.name}` raises `{model}.DoesNotExist`, "
        + (f"so {quoted(test)} never sees a missing row" if test else f"but {quoted(missing[0])} is caught"),
        trigger=f"no `{model}` matches in {place_of(call)}: the error escapes, and the code for that case never runs",
        remedy=f"catch `{model}.DoesNotExist`" + (", or use `filter(…).first()`" if test else ""),
        subject=model,
        related=[(call, "the lookup")],
        severity=Severity.MEDIUM if test else None,
    )


def _test_for_absence(call: ir.Call) -> ir.Node | None:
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


def _is_of_no_use(repo: Repo, kind: ir.Member, table: Table, guard: ir.Try, lookup: ir.Call) -> bool:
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
