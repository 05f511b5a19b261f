from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    next_call,
    place_of,
    rule,
)
from bughunt.api.transactions import closing_of, fetched_cursors


@rule(seam=Seam.TRANSACTIONS, severity=Severity.HIGH, on=fetched_cursors)
def fetch_from_closed_cursor(cursor: ir.Name | ir.Call, repo: Repo) -> Iterator[Finding]:
    """Rows are fetched from a cursor that is no longer open.

    Why it breaks: the driver raises in place of returning the rows.

    Fires on: a fetch or a loop after the cursor's `with` block, also a helper's, or after the cursor or its connection
    is closed; a fetch from a named cursor after a commit; on SQLite, a commit while `RETURNING` rows are unread.

    Quiet on: a fetch after `commit()` from an ordinary cursor, which works; a named cursor with `withhold`.
    """
    if closed := closing_of(repo, cursor):
        fetch = next_call(cursor)
        what = f"`{dotted(fetch)}`" if fetch else f"reading the rows of `{dotted(cursor)}`"
        yield Finding(
            fetch or cursor,
            bug=f"{what} comes after {closed[1]}",
            trigger=f"any call of {place_of(cursor)} that gets to line {cursor.line}: the driver raises",
            remedy=f"fetch the rows of `{dotted(cursor)}` straight after the `execute`",
            subject=fetch.name if fetch else "rows",
            related=[(closed[0], "the rows are gone from here on")],
        )
