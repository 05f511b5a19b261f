from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, catches_everything, dotted, ir, rule
from bughunt.api.queries import is_in_full_sight, is_one_off
from bughunt.api.transactions import (
    Transaction,
    swallowed_aborts,
    transactions,
    write_of,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.HIGH, on=transactions)
def failed_transaction_continued(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A failed statement is caught, and the same transaction carries on.

    Why it breaks: PostgreSQL refuses every later statement of the transaction, and turns its commit into a rollback.

    Fires on: a handler that swallows a write's database error, where the transaction has other statements, or the write
    is in a loop. Where the handler names no database error, it is medium. In a grown project it is low, unless the
    handler names the error and a statement in the same explicit transaction follows, or is there to let a loop of
    inserts go on.

    Quiet on: a savepoint or nested block around the write; a handler that rolls back, raises or returns; SQLite and
    MySQL, which keep the transaction usable, except under Django.
    """
    for guarded, handler, failing, refused in swallowed_aborts(repo, transaction):
        outcome = (
            f"`{dotted(refused.callee)}` on line {refused.line} is refused" if refused else "the other writes are lost"
        )
        is_expected = not catches_everything(handler)
        is_shown = transaction.form != "implicit" and (
            (is_expected and refused is not None) or _skips_bad_items(repo, transaction, guarded, failing)
        )
        is_firm = (is_shown and not is_one_off(failing.module.path)) or is_in_full_sight(repo, failing)
        yield Finding(
            failing,
            bug=f"an error from `{dotted(failing.callee)}` is caught, and the aborted transaction carries on",
            trigger=f"it breaks a constraint, as a duplicate key does: {outcome}",
            remedy="put a savepoint (a nested transaction) around the write, or avoid the error with ON CONFLICT",
            subject=failing.name,
            related=[(handler, "caught here")],
            severity=Severity.LOW if not is_firm else None if is_expected else Severity.MEDIUM,
        )


def _skips_bad_items(repo: Repo, transaction: Transaction, guarded: ir.Try, failing: ir.Call) -> bool:
    loop, write = guarded.enclosing(ir.Loop), write_of(repo, failing)
    is_per_item = loop is not None and loop is failing.enclosing(ir.Loop) and not loop.contains(transaction.opener)
    return is_per_item and write is not None and write.kind == "insert"
