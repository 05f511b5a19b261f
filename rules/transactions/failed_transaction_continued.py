from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, catches_everything, dotted, rule
from bughunt.api.transactions import (
    Transaction,
    swallowed_aborts,
    transactions,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.HIGH, on=transactions, is_unproven=True)
def failed_transaction_continued(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A failed statement is caught, and the same transaction carries on.

    Why it breaks: PostgreSQL refuses every later statement of the transaction, and turns its commit into a rollback.

    Fires on: a handler that swallows a write's database error, where the transaction has other statements, or the
    write is in a loop. Where the handler names no database error, it is medium.

    Quiet on: a savepoint or nested block around the write; a handler that rolls back, raises or returns; SQLite and
    MySQL, which keep the transaction usable, except under Django.
    """
    for _, handler, failing, refused in swallowed_aborts(repo, transaction):
        outcome = (
            f"`{dotted(refused.callee)}` on line {refused.line} is refused" if refused else "the other writes are lost"
        )
        yield Finding(
            failing,
            bug=f"an error from `{dotted(failing.callee)}` is caught, and the aborted transaction carries on",
            trigger=f"it breaks a constraint, as a duplicate key does: {outcome}",
            remedy="put a savepoint (a nested transaction) around the write, or avoid the error with ON CONFLICT",
            subject=failing.name,
            related=[(handler, "caught here")],
            severity=Severity.MEDIUM if catches_everything(handler) else None,
        )
