from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    Transaction,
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
    It is medium in JavaScript for an early exit, or where no handler rolls back; in Python for a loop that carries on
    with the spoilt connection; and in full sight, unless a function with no handler was handed the connection.
    Otherwise it is low.

    Quiet on: `with` and callback transactions; a connection that is closed on that path; a caller that rolls back; a
    function that only begins, for others to finish; a session or connection that ends with its request.
    """
    opener = transaction.opener
    if isinstance(opener, ir.Call) and (way := left_open_by(repo, transaction)):
        connection = dotted(transaction.handle)
        yield Finding(
            opener,
            bug=f"the transaction on `{connection}` in {place_of(opener)} is not rolled back on every way out",
            trigger=f"{way.how}: the transaction stays open, and the next user of the connection inherits it",
            remedy=f"roll `{connection}` back in a handler around the whole transaction, and before each early return",
            subject=opener.name,
            severity=None if way.is_likely or _is_plain(repo, transaction) else Severity.LOW,
        )


def _is_plain(repo: Repo, transaction: Transaction) -> bool:
    is_left_to_caller = (
        transaction.form == "implicit" and is_handed_in(transaction) and not transaction.body.find(ir.Catch)
    )
    return not is_left_to_caller and is_in_full_sight(repo, transaction.opener)
