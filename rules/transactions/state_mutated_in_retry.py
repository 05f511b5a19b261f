from collections.abc import Iterator

from bughunt.api import GROWS, Finding, Repo, Seam, Severity, always_before, ir, next_call, quoted, rule, variable_of
from bughunt.api.transactions import Transaction, transactions, writing_calls_in

_NOT_REPEATABLE = (GROWS - {"add"}) | {"pop", "popitem", "shift", "splice"}


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=transactions)
def state_mutated_in_retry(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A transaction callback that may be run again changes a variable that outlives it.

    Why it breaks: a rollback undoes the rows but not the variable, so the retry starts from the failed attempt's state.

    Fires on: a counter or cursor of the enclosing function that the callback advances, and a list that it grows or
    drains, where the wrapper retries on deadlock or serialisation failure.

    Quiet on: wrappers that never retry; a variable that the callback resets first; a result that is only assigned; a
    callback that only reads, whose commit does not fail.
    """
    callback = transaction.body
    if not transaction.manner.retries or not isinstance(callback, ir.Function):
        return
    for variable in dict.fromkeys(filter(None, map(variable_of, callback.find(ir.Name)))):
        if not isinstance(variable.scope, ir.Function) or callback.contains(variable.scope):
            continue
        assigns = [each.site for each in variable.foreign if each.site.scope is callback]
        reads: list[ir.Node] = [use for use in variable.uses if use.scope is callback and not _is_declaration(use)]
        reads += [each.target for each in assigns if isinstance(each, ir.Assign) and each.operator != "="]
        clears = [call for use in reads if (call := next_call(use)) and call.name == "clear"]
        resets = [*assigns, *clears]
        stale = [
            use for use in reads if next_call(use) not in clears and not any(always_before(r, use) for r in resets)
        ]
        grown = [call for use in stale if (call := next_call(use)) and call.name in _NOT_REPEATABLE]
        if stale and (changes := [*grown, *assigns]) and writing_calls_in(repo, transaction):
            yield Finding(
                changes[0],
                bug=f"`{variable.name}` is changed inside a transaction callback that is retried",
                trigger=f"a deadlock rolls back after {quoted(changes[0])}: "
                f"the retry starts with `{variable.name}` as the failed attempt left it",
                remedy=f"work on a local copy, return it, and set `{variable.name}` once the transaction has committed",
                subject=variable.name,
                related=[(transaction.opener, "runs the callback again after a failure")],
            )


def _is_declaration(name: ir.Name) -> bool:
    return isinstance(name.parent, ir.Op) and name.parent.operator == "nonlocal"
