from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, place_of, rule
from bughunt.api.outside import waiter_of
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    Adjustment,
    adjustments,
    can_interleave,
    is_money_or_stock,
    trait_of,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=adjustments)
def lost_update(adjustment: Adjustment, repo: Repo) -> Iterator[Finding]:
    """A column is read, changed in memory and written back.

    Why it breaks: two requests read the same value, and the second write erases the first one's change. A transaction
    alone does not prevent that.

    Fires on: an update whose new value adds to, scales or extends what the function read from that column. The
    read and the write may each be in a helper. In a grown project it is low, unless the column holds money or stock and
    a request is seen to reach it.

    Quiet on: `SET n = n + 1`, `F("n") + 1` and `increment`; a locked read; strict isolation; an update that compares
    the old value or a version; a row that is saved as a copy; migrations, seeds and scripts.
    """
    read, column, node = adjustment.read, adjustment.column, adjustment.node
    if can_interleave(repo, read, node):
        table = read.query.table or dotted(read.site.callee)
        lock = trait_of(repo, read.query.library, "lock_with", "`FOR UPDATE`")
        waiter = waiter_of(repo, node) if is_money_or_stock(column) else None
        is_costly = waiter is not None and waiter.kind == "request"
        yield Finding(
            node,
            bug=f"`{column}` of `{table}` is read, changed in memory and written back with no lock",
            trigger=f"two calls of {place_of(node)} on one row: both read the same `{column}`, "
            "and the second write erases the first one's change",
            remedy=f"let the database do the arithmetic in the update, or read with {lock} in a transaction",
            subject=f"{table}.{column}",
            related=[(read.site, "read here")],
            severity=None if is_costly or is_in_full_sight(repo, node) else Severity.LOW,
        )
