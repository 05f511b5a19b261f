from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, is_null, place_of, quoted, rule, words
from bughunt.api.queries import (
    HOLE,
    Query,
    is_in_full_sight,
    is_one_off,
    models_paged_whole,
    paged_levels,
    paged_queries,
)
from bughunt.api.schema import dialect_of, has_own_manager, table_of, table_of_model

# A hole just before LIMIT may be the ORDER BY, unless it is a value, a table or a condition.
_MAY_BE_ORDERED = Pattern(
    rf"\border\s+by\b|(?<![=<>(,])(?<!\bfrom)(?<!\bwhere)(?<!\band)(?<!\blimit)\s{HOLE}\s*(limit|offset)\b"
)
_PEOPLE = frozenset({"user", "owner", "author", "creator", "account", "member", "with"})
_ONLY_COUNTS = Pattern(r"\s*select\s+1\s+from\b")


def _paged(repo: Repo, module: ir.Module) -> list[Query | ir.Node]:
    return [*paged_queries(repo, module), *models_paged_whole(repo, module)]


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=_paged)
def unordered_pagination(paged: Query | ir.Node, repo: Repo) -> Iterator[Finding]:
    """Pages are cut from rows that have no order.

    Why it breaks: without ORDER BY the database may return rows in a different order for each page, and in
    PostgreSQL any update moves a row. Prisma falls back to the primary key, which is no help when keys are random.

    Fires on: an offset, a queryset slice or a paginator over a query with no ordering, or whose ordering is
    `undefined` on one branch. Also a Django or REST framework view that pages, by its own word or by the settings.
    Where other code decides whether there is a second page, it is low unless that branch is one of several, or an ORM
    query's own offset and limit page more than one user's rows. It is low for an ORM on SQLite, where an update leaves
    a row in its place.

    Quiet on: a bare LIMIT, which is a probe, a claim or a batch; a query that other code may still order; a model
    with a default ordering; an offset that only counts rows; a Prisma cursor, or model with an integer key;
    Django's empty `none()`; a view whose pages hold a thousand rows or more.
    """
    return _in_query(repo, paged) if isinstance(paged, Query) else _in_view(repo, paged)


def _in_view(repo: Repo, model: ir.Node) -> Iterator[Finding]:
    table = table_of_model(repo, model)
    if table and table.is_complete and not table.ordering and "Manager" not in table.node.text:
        yield Finding(
            model,
            bug=f"pages of `{table.model}` are cut with no ORDER BY",
            trigger=f"a row of `{table.model}` is updated between two pages: one row repeats, another never appears",
            remedy='give the view an order that ends in a unique key, such as `ordering = ["pk"]`',
            subject=table.model,
            severity=None if is_in_full_sight(repo, model) else Severity.LOW,
        )


def _in_query(repo: Repo, query: Query) -> Iterator[Finding]:
    assert query.offset is not None
    if (
        query.node.argument(None, "order_by")
        or query.has_step("empty")
        or ("cursor" in query.options and not query.order)
    ):
        return
    rows, place = f"`{query.table}`" if query.table else "this query", place_of(query.offset)
    trigger = f"a row of {rows} is updated between two pages from {place}: one row repeats, another never appears"
    branch, is_by_key = _unordered_branch(query), query.traits.get("pages_by_primary_key")
    if query.sql:
        if all(_MAY_BE_ORDERED.search(level) or _ONLY_COUNTS.match(level) for level in paged_levels(query)):
            return
    elif branch:
        held = "rows by primary key, whatever sort was asked for" if is_by_key else "arbitrary rows"
        trigger = f"{quoted(branch)} is false: the ordering is `undefined`, so each page holds {held}"
    elif query.order or query.has_step("order", "scope") or not query.is_whole or _is_ordered_by_default(repo, query):
        return
    elif is_by_key:
        trigger = f"a {rows} row with a random key is added between two pages from {place}: a row repeats"
    is_one_call = query.node.module is query.offset.module and query.node.contains(query.offset)
    yield Finding(
        query.node if is_one_call else query.offset,
        bug=f"pages of {rows} are cut with no {'order of their own' if is_by_key else 'ORDER BY'}",
        trigger=trigger,
        remedy=f"order by a unique key of {rows}, such as its primary key",
        subject=query.table or "",
        related=[(sort.node, "the order is chosen here") for sort in query.order[:1]],
        severity=None if _is_one_of_several(branch) or _is_noticed(repo, query, query.offset) else Severity.LOW,
    )


def _is_one_of_several(branch: ir.Node | None) -> bool:
    """An order was forgotten for one choice. A lone test is often false only when there are no rows."""
    outer = branch.parent.parent if branch and branch.parent else None
    return isinstance(outer, ir.Op) and outer.operator == "?:"


def _is_noticed(repo: Repo, query: Query, pager: ir.Node) -> bool:
    is_shown = is_in_full_sight(repo, pager) or _pages_a_long_list(repo, query, pager)
    return is_shown and not (query.steps and dialect_of(repo, pager.module.path) == "sqlite")


def _pages_a_long_list(repo: Repo, query: Query, pager: ir.Node) -> bool:
    """By its own offset and limit, over rows that are more than one user's, in a table with no key to fall back on."""
    is_own = query.sql is None and query.node.contains(pager) and pager is not query.node and query.limit is not None
    if not is_own or query.traits.get("pages_by_primary_key") or is_one_off(pager.module.path):
        return False
    is_personal = any(not _PEOPLE.isdisjoint(words(each.column)) for each in query.filters)
    return query.is_run and not is_personal and not query.has_unread_filters and table_of(repo, query) is not None


def _is_ordered_by_default(repo: Repo, query: Query) -> bool:
    table = table_of(repo, query)
    if table is None:
        return query.library == "django" and not is_in_full_sight(repo, query.node)  # Its Meta may have one.
    keys = filter(None, map(table.column, table.primary_key)) if query.traits.get("pages_by_primary_key") else ()
    if table.library == "django" and (not table.is_complete or has_own_manager(repo, table, query, adding="order")):
        return True  # A package's base class, such as a tree's, may bring one.
    return bool(table.ordering) or any("int" in key.type.lower() or "serial" in key.type.lower() for key in keys)


def _unordered_branch(query: Query) -> ir.Node | None:
    """The last test of `orderBy: a ? … : b ? … : undefined`, where it chooses between several orders."""
    choice, arms = query.order[0].node if len(query.order) == 1 else None, 1
    while isinstance(choice, ir.Op) and choice.operator == "?:":
        if is_null(choice.operands[2]):
            return choice.operands[0] if arms > 1 or not query.traits.get("pages_by_primary_key") else None
        choice, arms = choice.operands[2], arms + 1
    return None
