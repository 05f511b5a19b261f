from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, place_of, rule, words
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    GuardedWrite,
    can_interleave,
    compared_by,
    guarded_writes,
    is_scarce,
    values_of,
)

_SINGLE_USE = frozenset({"used", "redeemed", "claimed", "consumed", "booked", "reserved", "taken", "sold"})


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=guarded_writes)
def racy_claim(guarded: GuardedWrite, repo: Repo) -> Iterator[Finding]:
    """A row that may be used once is tested by one query and marked by another.

    Why it breaks: two requests both see it unused, so one coupon, token or seat is given out twice.

    Fires on: a column such as `used`, `redeemed_at` or `booked` that is tested, and then set with no condition. It is
    medium for a coupon, a seat or the like, and in full sight. Otherwise, as for a reset token, it is low.

    Quiet on: a lock or strict isolation; an update that repeats the test in its WHERE; a `last_used` timestamp.
    """
    call, write, check = guarded
    if write.kind != "update" or check.found == "a bound" or _SINGLE_USE.isdisjoint(words(guarded.tested)):
        return
    marks = [column for column in values_of(repo, write) if _is_mark(column) and column in guarded.tested]
    is_unguarded = marks and guarded.is_on_table_read and marks[0] not in compared_by(repo, write)
    if is_unguarded and can_interleave(repo, check.read, call):
        yield Finding(
            call,
            bug=f"`{marks[0]}` of `{write.table}` is tested by one query and set by another, with no lock",
            trigger=f"two calls of {place_of(call)} on one row: both pass the test before either sets `{marks[0]}`, "
            "and the row is used twice",
            remedy=f"test `{marks[0]}` in the update's own WHERE, and go on only if it changed a row",
            subject=f"{write.table}.{marks[0]}",
            related=[(check.read.site, "read here")],
            severity=None if is_scarce(write.label) or is_in_full_sight(repo, call) else Severity.LOW,
        )


def _is_mark(column: str) -> bool:
    return not _SINGLE_USE.isdisjoint(words(column)) and "last" not in words(column)
