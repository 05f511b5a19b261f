from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, place_of, rule
from bughunt.api.queries import HOLE, Query, levels, queries

_PAGED = Pattern(r"\boffset\s+(?!0\b)[\w$?:%\x01@(]|\blimit\s+[^\s,]+\s*,")
_ORDERED = Pattern(r"\border\s+by\b")


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=queries)
def unordered_pagination(query: Query, repo: Repo) -> Iterator[Finding]:
    """Pages are cut from rows that have no order.

    Why it breaks: without ORDER BY the database may return rows in a different order for each page.

    Fires on: a query with an offset and no ordering.

    Quiet on: a bare LIMIT, which is usually an existence probe.
    """
    if query.sql is None:
        return
    if not any(_PAGED.search(level) and not _ORDERED.search(level) for level in levels(query.sql.filled(HOLE))):
        return
    yield Finding(
        query.node,
        bug=f"pages of `{query.table}` are cut with no ORDER BY",
        trigger=f"a row of `{query.table}` is updated between two pages from {place_of(query.node)}: "
        "one row repeats, another never appears",
        remedy=f"order by a unique key of `{query.table}`, such as its primary key",
        subject=query.table or "",
    )
