from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, definition_of, ir, quoted, rule
from bughunt.api.queries import Query, paged_queries


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=paged_queries)
def page_without_limit(query: Query, repo: Repo) -> Iterator[Finding]:
    """A query skips to a page but does not stop at its end.

    Why it breaks: each page holds every remaining row, whatever the page size.

    Fires on: an ORM offset computed as page times size, with no limit.

    Quiet on: a fixed or plain offset, such as "all but the newest ten"; a query that other code may still limit.
    """
    offset = definition_of(repo, query.offset) if query.offset else None
    if query.limit or not query.is_whole or not (isinstance(offset, ir.Op) and offset.operator == "*"):
        return
    first, second = offset.operands[:2]
    size = quoted(first if isinstance(second, ir.Op) or second.text.rpartition(".")[2] == "page" else second)
    yield Finding(
        query.offset or query.node,
        bug=f"the query on `{query.table}` skips {quoted(offset)} rows but has no limit",
        trigger=f"`{query.table}` has more than {size} matching rows: the first page returns all of them",
        remedy=f"limit the query to {size} rows",
        subject=query.table or "",
        related=[(query.node, "the query")],
    )
