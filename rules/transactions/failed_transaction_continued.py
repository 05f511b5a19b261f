from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, catches_everything, dotted, ir, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    Transaction,
    swallowed_aborts,
    transactions,
)

_FEW_STATEMENTS = 3


@rule(seam=Seam.TRANSACTIONS, severity=Severity.HIGH, on=transactions)
def failed_transaction_continued(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A failed statement is caught, and the same transaction carries on.

    Why it breaks: PostgreSQL refuses every later statement of the transaction, and turns its commit into a rollback.

    Fires on: a handler that swallows a write's database error, where the transaction has other statements, or the
    write is in a loop. Where the handler names no database error, it is medium if the `try` is about the write or in
    full sight, and otherwise low.

    Quiet on: a savepoint or nested block around the write; a handler that rolls back, raises or returns; SQLite and
    MySQL, which keep the transaction usable, except under Django.
    """
    for guarded, handler, failing, refused in swallowed_aborts(repo, transaction):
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
            severity=_severity(repo, guarded, handler),
        )


def _severity(repo: Repo, guarded: ir.Try, handler: ir.Catch) -> Severity:
    if not catches_everything(handler):
        return Severity.HIGH
    is_about_the_write = sum(len(block.statements) for block in guarded.body.find(ir.Block)) <= _FEW_STATEMENTS
    return Severity.MEDIUM if is_about_the_write or is_in_full_sight(repo, guarded) else Severity.LOW
