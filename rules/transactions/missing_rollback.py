from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, rule
from bughunt.api.outside import waiter_of
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    Transaction,
    endings_in,
    is_handed_in,
    left_open_by,
    transactions,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=transactions)
def missing_rollback(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A transaction is left open when something fails or returns early.

    Why it breaks: the connection lives on, holding locks and half the work. Its next user commits that half, or gets
    "current transaction is aborted".

    Fires on: a way out between `BEGIN` and `COMMIT` with no rollback; in Python, writes and a commit on a connection
    that outlives the function, where the handler around them, or the lack of one, leaves out the rollback.
    It is low where a function with no handler was handed the connection, as its caller may roll back. In a grown
    project it is medium only for a JavaScript transaction that a request reaches and that is never rolled back.

    Quiet on: `with` and callback transactions; a connection that is closed on that path; a caller or a helper that
    rolls back; a function that only begins, for others to finish; a session or connection that ends with its request.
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
    opener = transaction.opener
    if is_in_full_sight(repo, opener):
        has_handler = bool(transaction.body.find(ir.Catch))
        return transaction.form != "implicit" or has_handler or not is_handed_in(transaction)
    if opener.is_python or is_handed_in(transaction) or len(endings_in(repo, opener.scope)) > 1:
        return False
    waiter = waiter_of(repo, opener)
    return waiter is not None and waiter.kind == "request"
