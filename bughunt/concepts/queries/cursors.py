"""The filter by which a query continues from the last row of the page before."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.clauses import clauses_of
from bughunt.concepts.queries.query import Filter, Query, Sort
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_RANGED = Pattern(r"(?s)[<>].*\blimit\b")
_RISES = {">": True, ">=": True, "gt": True, "gte": True, "<": False, "<=": False, "lt": False, "lte": False}


class Cursor(NamedTuple):
    """`test` compares a column with `value`. The query has this `order`, and each `fixed` column equals one value."""

    test: Filter
    value: ir.Node
    order: list[Sort]
    fixed: list[str]

    @property
    def rises(self) -> bool:
        return _RISES[self.test.operator]

    @property
    def is_strict(self) -> bool:
        return self.test.operator in ("<", ">", "lt", "gt") and self.test.column not in self.fixed


def cursor_of(repo: Repo, query: Query) -> Cursor | None:
    """None for a range with two ends, a compound cursor, and a query whose order or filters cannot all be read."""
    if query.kind != "select" or (query.sql and not _RANGED.search(query.sql.filled())):
        return None
    clauses = clauses_of(repo, query)
    if clauses.offset and clauses.offset.text not in ("0", "1"):
        return None  # The offset moves on, and the bound only keeps newer rows out.
    ranges = [each for each in clauses.filters if each.operator in _RISES]
    tests = [each for each in ranges if each.value and (_is_cursor(each.value) or _is_id_bound(each))]
    is_limited = clauses.limit or (isinstance(query.node.parent, ir.Index) and isinstance(query.node.parent.key, ir.Op))
    if len(tests) != 1 or not is_limited or sum(each.column == tests[0].column for each in ranges) > 1:
        return None
    if (query.sql and clauses.has_unread_filters) or not all(sort.column for sort in clauses.order):
        return None
    fixed = [each.column for each in clauses.filters if each.operator == "="]
    return Cursor(tests[0], tests[0].value, clauses.order, fixed) if tests[0].value else None


def _is_id_bound(test: Filter) -> bool:
    """`after` alone may be any date, but beside an id it is a cursor."""
    return test.column in ("id", "pk") and words(dotted(test.value))[-1:] in (("after",), ("before",))


def _is_cursor(value: ir.Node) -> bool:
    if isinstance(value, ir.Call) and len(value.args) == 1:
        return _is_cursor(value.args[0])
    parts = words(dotted(value))
    if "cursor" in parts or (
        parts[-2:-1] in (("last",), ("after",), ("before",), ("seen",)) and parts[-1] in ("id", "pk")
    ):
        return True
    loop = value.enclosing(ir.Loop)
    moves = reaching(value) if isinstance(value, ir.Name) and loop and loop.source is None else []
    return any(
        loop and each.value and loop.contains(each.site) and each.site.start > value.start and "[" in each.value.text
        for each in moves
    )
