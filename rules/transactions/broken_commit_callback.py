from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    conditions_at,
    dotted,
    ir,
    place_of,
    reach_after,
    reaching,
    rule,
    variable_of,
)
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    CommitCallback,
    commit_callbacks,
    may_be_in_transaction,
    outside_effect_of,
    transaction_at,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.HIGH, on=commit_callbacks, explains=["effect-before-commit"])
def broken_commit_callback(deferral: CommitCallback, repo: Repo) -> Iterator[Finding]:
    """What is meant to run after the commit runs at once, or with the wrong values.

    Why it breaks: a Python closure reads its variables when it runs. By the commit the loop is over, so every callback
    sees the last item. And a call that stands in place of a callback is made straight away.

    Fires on: an `on_commit` callback, made in a loop, that reads a variable which the loop sets; it is medium where
    no transaction is seen to span the loop. `on_commit(task.delay(…))`.

    Quiet on: `partial` and `lambda item=item:`; a loop that commits on each pass, or that ends with the callback.
    """
    call, callback = deferral
    if isinstance(callback, ir.Call) and (thing := outside_effect_of(repo, callback)):
        yield Finding(
            callback,
            bug=f"`{dotted(callback.callee)}` is called, where a function to run after the commit is expected",
            trigger=f"any call of {place_of(callback)}: the {thing} is sent at once, and its result cannot be called",
            remedy=f"pass `partial({dotted(callback.callee)}, …)`",
            subject=callback.name,
        )
    loop = call.enclosing(ir.Loop)
    if not isinstance(callback, ir.Function) or loop is None or not (name := _set_by(loop, callback)):
        return
    around = transaction_at(repo, call)
    later = reach_after(call, until=lambda _: False).steps
    if any(each.start <= call.start for each in later) and not (around and loop.contains(around.opener)):
        is_held = may_be_in_transaction(repo, loop, if_unknown=False) or is_in_full_sight(repo, loop)
        yield Finding(
            name,
            bug=f"the callback reads `{name.id}` only after the commit, when the loop has moved on",
            trigger=f"the loop in {place_of(loop)} goes round twice in one transaction: "
            f"each callback gets the last `{name.id}`",
            remedy=f"bind `{name.id}` now, with `functools.partial`",
            subject="loop",
            severity=Severity.LOW if _picks_one(loop, name) else None if is_held else Severity.MEDIUM,
        )


def _picks_one(loop: ir.Loop, name: ir.Name) -> bool:
    """Whether the variable is set only for the item that equals something, and so likely once."""
    sites = (each.site for each in reaching(name) if loop.contains(each.site))
    tests = ((test, holds) for site in sites for test, holds in conditions_at(site) if loop.contains(test))
    return any(holds and isinstance(test, ir.Op) and test.operator == "==" for test, holds in tests)


def _set_by(loop: ir.Loop, callback: ir.Function) -> ir.Name | None:
    for name in callback.body.find(ir.Name):
        variable = variable_of(name)
        bindings = variable.own if variable and variable.scope is loop.scope else ()
        if any(loop.contains(each.site) and not isinstance(each.site, ir.Import | ir.Function) for each in bindings):
            return name
    return None
