from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    conditions_at,
    place_of,
    rule,
)
from bughunt.api.queries import Query, queries
from bughunt.api.transactions import (
    evaluation_of,
    hears_only_deletes,
    is_left_for_a_batch,
    is_lock_relied_on,
    runs_outside_transaction,
    trait_of,
)

_ROW_LOCK = Pattern(r"\bfor\s+(no\s+key\s+)?(update|share)\b|xact_lock")


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=queries)
def lock_outside_transaction(query: Query, repo: Repo) -> Iterator[Finding]:
    """Rows are locked where no transaction is open.

    Why it breaks: the lock ends with its own statement and protects nothing. Django raises instead, which is high.

    Fires on: a locking read that is not given the transaction, or that no transaction surrounds in its function or its
    callers, or that comes just before the function opens one. Outside full sight it is low, except under Django, on a
    pool when the function goes on to write that table, and for a Sequelize lock that has no `transaction` and whose row
    then decides a write.

    Quiet on: an atomic caller; a receiver of deletions; `ATOMIC_REQUESTS`; a lazy query that is evaluated inside the
    transaction; drivers that begin a transaction by themselves; a connection that a helper was given first; a single
    statement that locks and writes; a Prisma query that is listed in a batch, or returned unawaited for one.
    """
    if not query.locks or query.kind != "select" or (query.sql and not _ROW_LOCK.search(query.sql.filled())):
        return
    if any(role == "lock" and call.scope is not query.node.scope and conditions_at(call) for role, call in query.steps):
        return  # A helper that locks only when asked to.
    run = evaluation_of(query)
    if run is None or is_left_for_a_batch(query) or not runs_outside_transaction(repo, query, run):
        return
    if run.function and hears_only_deletes(repo, run.function):
        return  # Django sends these signals inside the deletion's transaction.
    rows, raises = f"`{query.table}`" if query.table else "rows", trait_of(repo, query.library, "polices_blocks")
    yield Finding(
        query.node,
        bug=f"the lock on {rows} is taken outside any transaction",
        trigger=f"call {place_of(run)} with no transaction open: Django raises TransactionManagementError"
        if raises
        else f"two calls of {place_of(run)} at once: the lock on {rows} ends with the SELECT, so both go on",
        remedy=f"in {place_of(run)}, put the lock on {rows}, and the writes that it protects, in "
        + trait_of(repo, query.library, "open_with", "one transaction"),
        subject=query.table or "",
        severity=Severity.HIGH if raises else None if is_lock_relied_on(repo, query, run) else Severity.LOW,
    )
