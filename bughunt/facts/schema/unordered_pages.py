"""Pages that are cut from rows with no order at all."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.orm_pages import models_paged_whole, paged_levels, paged_queries
from bughunt.concepts.queries.query import Query
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.dialect import dialect_of
from bughunt.facts.schema.lookup import table_of
from bughunt.facts.schema.models import table_of_model
from bughunt.facts.schema.rows import has_own_manager
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import is_null
from bughunt.syntax.sql.outline import HOLE

# A hole just before LIMIT may be the ORDER BY, unless it is a value, a table or a condition.
_MAY_BE_ORDERED = Pattern(
    rf"\border\s+by\b|(?<![=<>(,])(?<!\bfrom)(?<!\bwhere)(?<!\band)(?<!\blimit)\s{HOLE}\s*(limit|offset)\b"
)
_ONLY_COUNTS = Pattern(r"\s*select\s+1\s+from\b")


class UnorderedPage(NamedTuple):
    node: ir.Node
    table: str
    is_noticed: bool
    """Whether there is evidence that anyone asks for a second page."""
    pager: ir.Node | None = None
    """None for a view that only names its model."""
    order: ir.Node | None = None
    branch: ir.Node | None = None
    """The test whose failing leaves `order` undefined."""
    falls_back_on_key: bool = False


def paged_rows(repo: Repo, module: ir.Module) -> list[Query | ir.Node]:
    """Paged queries, and the models of views that page a whole table."""
    return [*paged_queries(repo, module), *models_paged_whole(repo, module)]


def unordered_page(repo: Repo, paged: Query | ir.Node) -> UnorderedPage | None:
    if not isinstance(paged, Query):
        table = table_of_model(repo, paged)
        is_plain = table and table.is_complete and not table.ordering and "Manager" not in table.node.text
        return UnorderedPage(paged, table.model, is_in_full_sight(repo, paged)) if table and is_plain else None
    pager, branch = paged.offset, _unordered_branch(paged)
    if pager is None or not (branch or _lacks_order(repo, paged)):
        return None
    return UnorderedPage(
        paged.node if paged.node.module is pager.module and paged.node.contains(pager) else pager,
        paged.table or "",
        _is_one_of_several(branch) or _is_noticed(repo, paged, pager),
        pager,
        paged.order[0].node if paged.order else None,
        branch,
        bool(paged.traits.get("pages_by_primary_key")),
    )


def _lacks_order(repo: Repo, query: Query) -> bool:
    if query.sql:
        return not all(_MAY_BE_ORDERED.search(level) or _ONLY_COUNTS.match(level) for level in paged_levels(query))
    if query.order or "cursor" in query.options or query.node.argument(None, "order_by"):
        return False
    return query.is_whole and not query.has_step("empty", "order", "scope") and not _is_ordered_by_default(repo, query)


def _is_one_of_several(branch: ir.Node | None) -> bool:
    """An order was forgotten for one choice. A lone test is often false only when there are no rows."""
    outer = branch.parent.parent if branch and branch.parent else None
    return isinstance(outer, ir.Op) and outer.operator == "?:"


def _is_noticed(repo: Repo, query: Query, pager: ir.Node) -> bool:
    return is_in_full_sight(repo, pager) and not (query.steps and dialect_of(repo, pager.module.path) == "sqlite")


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
