"""Whether an order leaves ties, and where a model's default order is paged."""

from __future__ import annotations

import re
from collections.abc import Sequence

from bughunt.concepts.queries.list_views import cuts_pages
from bughunt.concepts.queries.statements import Statement
from bughunt.concepts.tables.reading import vocabulary
from bughunt.concepts.tables.table import Table
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.sql.keys import equated_columns
from bughunt.facts.sql.names import source_of_column, table_behind
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.sql.model import Expr, Select, Source

_SHARED_VALUES = frozenset(
    {"at", "on", "date", "time", "timestamp", "ts", "created", "updated", "modified", "published"}
    | {"score", "price", "amount", "total", "count", "rating", "priority", "status", "title", "views", "votes", "age"}
    | {"name", "category", "rank", "likes", "quantity", "year"}
)
_MAX_VIEW_FILES = 30
_SERVED = tuple(Pattern(rf"{key}(?<!\w{key})\s*=\s*(\w+)(?:\.(\w+))?", re.NOFLAG) for key in ("model", "queryset"))


def is_shared_by_nature(column: str) -> bool:
    """Whether the name alone, such as `created_at` or `score`, says that two rows can hold the same value."""
    parts = words(column)
    return bool(parts) and (parts[-1] in _SHARED_VALUES or parts[0] == "date")


def can_tie(table: Table | None, order: Sequence[str], fixed: Sequence[str] = ()) -> bool:
    """Whether two rows that agree on the `fixed` columns can certainly agree on all of `order` too."""
    if table is None:
        return bool(order) and all(map(is_shared_by_nature, order))
    if "id" in order:
        return False  # Where it is only part of the key, the rest is a tenant or a version that the query settles.
    is_unique = table.is_unique([*order, *(name for name in fixed if table.column(name))])
    if is_unique is None and not table.is_complete:
        return can_tie(None, order)
    return bool(order) and is_unique is False


def tied_keys(repo: Repo, statement: Statement, select: Select, keys: Sequence[Expr]) -> bool:
    """The same for a SELECT: no table that it reads has a whole unique key among the sort keys."""
    meanings = [select.meaning_of(key) for key in keys]
    exprs = [expr for meaning in meanings for expr in meaning.walk(deep=True)]
    columns = [expr for expr in exprs if expr.op == "column"]
    if not keys or select.is_distinct or select.distinct_on or any(expr.op == "hole" for expr in exprs):
        return False
    if select.group:
        return all(meaning.is_aggregate for meaning in meanings)
    tables = {source: table_behind(repo, statement, source) for source in select.sources}
    if not tables or not all(tables.values()):
        return all(source.table for source in tables) and can_tie(None, [column.name for column in columns])
    sorted_sources = 0
    for source, table in tables.items():
        own = [
            each.name
            for each in columns
            if table and table.column(each.name) and _may_be_of(repo, statement, each, source)
        ]
        sorted_sources += bool(own)
        if own and not can_tie(table, own, sorted(equated_columns(repo, statement, source, frozenset()))):
            return False
    return sorted_sources > 0


def _may_be_of(repo: Repo, statement: Statement, column: Expr, source: Source) -> bool:
    found = source_of_column(repo, statement, column)
    return found is source or found is None or (found.table is None and not column.qualifier)


@memoised
def pager_of(repo: Repo, table: Table) -> ir.Class | None:
    """A view or GraphQL type that serves the model in pages, in its default order."""
    signs = vocabulary(repo, "django")["paging"]
    paths = [path for path in repo.mentioning(table.model, Language.PYTHON) if table.model in _served_in(repo, path)]
    for module in filter(None, map(repo.module, paths[:_MAX_VIEW_FILES])):
        for view in module.find(ir.Class):
            text = view.text
            is_served = table.model in _served_by(text) and not re.search(signs["otherwise"], text)
            if is_served and (re.search(signs["always"], text) or cuts_pages(repo, view)):
                return view
    return None


@memoised
def _served_in(repo: Repo, path: str) -> set[str]:
    return _served_by(repo.text(path))


def _served_by(text: str) -> set[str]:
    return {name for pattern in _SERVED for names in pattern.regex.findall(text) for name in names}
