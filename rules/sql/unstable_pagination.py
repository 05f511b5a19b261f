from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule, words
from bughunt.api.queries import Query, is_small
from bughunt.api.schema import Table, paged_subjects, tied_pages
from bughunt.api.sql import Statement


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=paged_subjects, is_unproven=True)
def unstable_pagination(paged: Query | Statement | Table, repo: Repo) -> Iterator[Finding]:
    """Pages are cut from rows whose order leaves ties.

    Why it breaks: the database may put tied rows in a different order for each page, and PostgreSQL's top-N sort
    really does. One row is then on two pages, and another on none.

    Fires on: an offset, a slice or a paginator over an order that holds no unique key; a sort column chosen at run
    time with no tie-breaker; and such a `Meta.ordering` on a model that a view or a GraphQL connection pages. In a
    grown project it is low for one parent's rows in the order of their creation, which seldom tie.

    Quiet on: a key that is unique together with the filters, a bare LIMIT, and a query that other code may still
    order. With no schema, only columns such as `created_at` and `score` count as not unique.
    """
    for node, table, names, pager in tied_pages(repo, paged):
        name = table.name if isinstance(table, Table) else table
        rows, listed = f"`{name}`" if name else "this query", " and ".join(f"`{each}`" for each in dict.fromkeys(names))
        yield Finding(
            node,
            bug=f"pages of {rows} are sorted by {listed} alone, which is not unique",
            trigger=f"two rows share {listed} across a page boundary: one repeats, one never appears",
            remedy=f"end the order with the primary key of {rows}",
            subject=paged.subject(name or "") if isinstance(paged, Statement) else name or "",
            related=[(pager, "paged here")] if pager else [],
            severity=Severity.LOW if _is_one_history(paged, names) and not is_small(repo) else None,
        )


def _is_one_history(paged: Query | Statement | Table, names: list[str]) -> bool:
    fixed = (each.column for each in paged.filters if each.operator == "=") if isinstance(paged, Query) else ()
    return any(words(each)[-1:] == ("id",) for each in fixed) and any("created" in words(name) for name in names)
