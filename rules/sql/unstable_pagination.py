from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule, words
from bughunt.api.queries import Query, is_brief
from bughunt.api.schema import Table, arrives_singly, is_stamp, paged_subjects, tied_pages
from bughunt.api.sql import Statement


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=paged_subjects)
def unstable_pagination(paged: Query | Statement | Table, repo: Repo) -> Iterator[Finding]:
    """Pages are cut from rows whose order leaves ties.

    Why it breaks: the database may put tied rows in a different order for each page, and PostgreSQL's top-N sort
    really does. One row is then on two pages, and another on none.

    Fires on: an offset, a slice or a paginator over an order that holds no unique key; a sort column chosen at run
    time with no tie-breaker; and such a `Meta.ordering` on a model that a view or a GraphQL connection pages.
    It is low for a timestamp, a chosen column or a lookup table's name, where the project inserts the rows only one
    at a time; and in a long function, for a table that no schema describes.

    Quiet on: a key that is unique together with the filters, a bare LIMIT, and a query that other code may still
    order. With no schema, only columns such as `created_at` and `score` count as not unique.
    """
    for node, table, names, pager in tied_pages(repo, paged):
        name = table.name if isinstance(table, Table) else table
        rows, listed = f"`{name}`" if name else "this query", " and ".join(f"`{each}`" for each in names)
        if isinstance(table, Table):
            spelled = (paged.table or "") if isinstance(paged, Query) else ""
            is_rare = _seldom_ties(table, names) and arrives_singly(repo, table, node.module, spelled)
        else:
            is_rare = not is_brief(repo, node.scope) and not node.module.path.endswith(".sql")
        yield Finding(
            node,
            bug=f"pages of {rows} are sorted by {listed} alone, which is not unique",
            trigger=f"two rows share {listed} across a page boundary: one repeats, one never appears",
            remedy=f"end the order with the primary key of {rows}",
            subject=paged.subject(name or "") if isinstance(paged, Statement) else name or "",
            related=[(pager, "paged here")] if pager else [],
            severity=Severity.LOW if is_rare else None,
        )


def _seldom_ties(table: Table, names: list[str]) -> bool:
    """A timestamp, a column chosen at run time (in brackets), which mostly is one, or the name in a lookup table."""
    is_lookup = not table.foreign_keys and all("name" in words(name) for name in names)
    return is_lookup or any(name.startswith("[") or is_stamp(table, name) for name in names)
