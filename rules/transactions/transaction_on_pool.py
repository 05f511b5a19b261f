from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, rule
from bughunt.api.queries import query_of
from bughunt.api.transactions import Transaction, goes_to_pool, transactions


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=transactions)
def transaction_on_pool(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """`BEGIN` is sent to a pool, not to one connection.

    Why it breaks: a pool gives each statement whichever connection is free, so the statements and the `COMMIT` can
    land outside the transaction, and other requests' statements inside it.

    Fires on: `pool.query("BEGIN")`, also through a wrapper that only forwards to the pool.

    Quiet on: a client checked out of the pool.
    """
    begin = transaction.opener
    if isinstance(begin, ir.Call) and query_of(repo, begin) and goes_to_pool(repo, begin):
        pool = dotted(begin.receiver)
        yield Finding(
            begin,
            bug=f"`BEGIN` is sent to `{pool}`, which picks a connection for each statement",
            trigger=f"another request uses `{pool}` during {place_of(begin)}: the writes run outside the transaction, "
            "and a rollback does not undo them",
            remedy=f"check one connection out of `{pool}`, and send every statement through it",
            subject=pool,
        )
