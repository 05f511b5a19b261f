from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, rule, variable_of
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    Transaction,
    left_open_by,
    passes_error_on,
    transactions,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=transactions)
def missing_rollback(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A transaction is left open when something fails or returns early.

    Why it breaks: the connection lives on, holding locks and half the work. Its next user commits that half, or gets
    "current transaction is aborted".

    Fires on: a way out between `BEGIN` and `COMMIT` with no rollback; in Python, writes and a commit on a connection
    that outlives the function, where the handler around them, or the lack of one, leaves out the rollback. In Python,
    where a framework mostly ends the session, it is low unless a loop carries on with the spoilt connection or the code
    is in full sight. With no handler and a connection that was handed in, it is low.

    Quiet on: `with` and callback transactions; a connection that is closed on that path; a caller that rolls back; a
    function that only begins, for others to finish; a session or connection that ends with its request.
    """
    opener = transaction.opener
    if isinstance(opener, ir.Call) and (how := left_open_by(repo, transaction)):
        connection = dotted(transaction.handle)
        yield Finding(
            opener,
            bug=f"the transaction on `{connection}` in {place_of(opener)} is not rolled back on every way out",
            trigger=f"{how}: the transaction stays open, and the next user of the connection inherits it",
            remedy=f"roll `{connection}` back in a handler around the whole transaction, and before each early return",
            subject=opener.name,
            severity=None if _is_harmful(repo, transaction) else Severity.LOW,
        )


def _is_harmful(repo: Repo, transaction: Transaction) -> bool:
    opener, guarded = transaction.opener, transaction.opener.enclosing(ir.Try)
    is_in_loop = guarded is not None and guarded.enclosing(ir.Loop) is not None
    if not opener.is_python or (guarded and is_in_loop and not all(map(passes_error_on, guarded.handlers))):
        return True
    variable = variable_of(transaction.handle) if transaction.handle else None
    is_handed = variable is not None and isinstance(variable.own[0].site, ir.Param)
    is_left_to_caller = transaction.form == "implicit" and is_handed and not transaction.body.find(ir.Catch)
    return not is_left_to_caller and is_in_full_sight(repo, opener)
