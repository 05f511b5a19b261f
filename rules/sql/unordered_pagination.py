from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, quoted, rule
from bughunt.api.queries import Query
from bughunt.api.schema import paged_rows, unordered_page


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=paged_rows)
def unordered_pagination(paged: Query | ir.Node, repo: Repo) -> Iterator[Finding]:
    """Pages are cut from rows that have no order.

    Why it breaks: without ORDER BY the database may return rows in a different order for each page, and in
    PostgreSQL any update moves a row. Prisma falls back to the primary key, which is no help when keys are random.

    Fires on: an offset, a queryset slice or a paginator over a query with no ordering, or whose ordering is
    `undefined` on one branch. Also a Django or REST framework view that pages, by its own word or by the settings.
    Where other code decides whether there is a second page, it is low unless that branch is one of several. It is low
    for an ORM on SQLite, where an update leaves a row in its place.

    Quiet on: a bare LIMIT, which is a probe, a claim or a batch; a query that other code may still order; a model
    with a default ordering; an offset that only counts rows; a Prisma cursor, or model with an integer key;
    Django's empty `none()`; a view whose pages hold a thousand rows or more.
    """
    if (page := unordered_page(repo, paged)) is None:
        return
    rows, is_by_key = f"`{page.table}`" if page.table else "this query", page.falls_back_on_key
    pages = f"two pages from {place_of(page.pager)}" if page.pager else "two pages"
    if page.branch:
        held = "rows by primary key, whatever sort was asked for" if is_by_key else "arbitrary rows"
        trigger = f"{quoted(page.branch)} is false: the ordering is `undefined`, so each page holds {held}"
    elif is_by_key:
        trigger = f"a {rows} row with a random key is added between {pages}: a row repeats"
    else:
        trigger = f"a row of {rows} is updated between {pages}: one row repeats, another never appears"
    yield Finding(
        page.node,
        bug=f"pages of {rows} are cut with no {'order of their own' if is_by_key else 'ORDER BY'}",
        trigger=trigger,
        remedy=f"order by a unique key of {rows}, such as its primary key"
        if page.pager
        else 'give the view an order that ends in a unique key, such as `ordering = ["pk"]`',
        subject=page.table,
        related=[(page.order, "the order is chosen here")] if page.order else [],
        severity=None if page.is_noticed else Severity.LOW,
    )
