"""Queries from which pages are cut: by an offset, a slice, or a paginator that is handed the query."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy

from bughunt.concepts.queries.finder import distinct_queries
from bughunt.concepts.queries.list_views import cuts_pages, listed_rows, paging_view_at
from bughunt.concepts.queries.orm import query_held_by
from bughunt.concepts.queries.query import Query
from bughunt.concepts.tables.reading import class_value, outside_bases
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, next_call
from bughunt.syntax.sql.outline import HOLE, levels

_OWN_ROWS = ("queryset", "get_queryset", "paginate_queryset")
_REORDERS = ("ordering", "get_ordering")
_RAW_OFFSET = Pattern(
    r"(?<![:$@.])\boffset\s+[a-z$?:%\x01@({]"
    r"|\blimit\s+(?!1\s)\S+\s+offset\s+[1-9]|\blimit\s+[^\s,]+\s*,\s*[\w$?:%\x01@]"
)


@memoised
def paged_queries(repo: Repo, module: ir.Module) -> list[Query]:
    """Each has an `offset` in this file: the expression, slice or call that pages it, or a raw query's own call."""
    paged = []
    for query in distinct_queries(repo, module):
        if query.sql and paged_levels(query):
            paged.append(_cut(query, query.node))
        elif query.offset and query.offset.module is module and not _is_fixed(query.offset):
            paged.append(query)
    return [*paged, *_cut_in_python(repo, module), *_paged_by_views(repo, module)] if module.is_python else paged


def is_paged(repo: Repo, query: Query) -> bool:
    return any(
        page.node is query.node or any(page.node is call for _, call in query.steps)
        for page in paged_queries(repo, query.node.module)
    )


def paged_levels(query: Query) -> list[str]:
    """The parts of a raw query, itself or its subqueries, that have an offset."""
    sql = query.sql.filled(HOLE) if query.sql else ""
    return [level for level in levels(sql) if _RAW_OFFSET.search(level)] if _RAW_OFFSET.search(sql) else []


def _is_fixed(offset: Node) -> bool:
    return isinstance(offset, ir.Literal) and not offset.value


def _cut(query: Query, offset: Node) -> Query:
    page = copy(query)
    page.offset, page.limit = offset, query.limit or offset
    return page


def _cut_in_python(repo: Repo, module: ir.Module) -> Iterator[Query]:
    for index in module.find(ir.Index, deep=True):
        if isinstance(index.key, ir.Op) and index.key.operator == "slice":
            start, stop, _ = index.key.operands
            is_window = not isinstance(start, ir.Literal) and not is_null(stop)
            if is_window and (query := query_held_by(repo, index.base)) and not query.is_run:
                yield _cut(query, index)
    for call in module.find(ir.Call, deep=True):
        if call.args and "paginat" in call.name.lower() and _pages_first_argument(repo, call):
            query = query_held_by(repo, call.args[0])
            if query and not query.is_run:
                yield _cut(query, call)


def _paged_by_views(repo: Repo, module: ir.Module) -> Iterator[Query]:
    """The querysets of views that page, and leave the order to the query."""
    for view in module.find(ir.Class) if module.holds(b"queryset") else ():
        queries = [query_held_by(repo, each) for each in listed_rows(repo, view)]
        unsent = [query for query in queries if query and query.node.module is module and not query.is_run]
        if unsent and not any(class_value(repo, view, name) for name in _REORDERS) and cuts_pages(repo, view):
            yield from (_cut(query, query.node) for query in unsent)


def models_paged_whole(repo: Repo, module: ir.Module) -> Iterator[Node]:
    """The `model` of each plain `ListView` that pages it, and has no query or order of its own."""
    for view in module.find(ir.Class) if module.holds(b"paginate_by") else ():
        members = declared_members(view)
        is_list = any(dotted(base).endswith("ListView") for base in view.bases)
        is_plain = is_list and not any(isinstance(resolve(repo, base), ir.Class) for base in view.bases)
        if is_plain and {*_OWN_ROWS, *_REORDERS}.isdisjoint(members) and paging_view_at(repo, view):
            yield from (each.value for each in members.get("model", [])[-1:] if each.value)


def _pages_first_argument(repo: Repo, call: ir.Call) -> bool:
    """Django's Paginator, or a helper that pages the query without ordering it."""
    if isinstance(kind := resolve(repo, call.callee), ir.Class):
        return "Paginator" in outside_bases(repo, kind) and "order" not in kind.text
    helper = callee_of(repo, call)
    if helper is None:
        view = call.function.owner if call.function and dotted(call.callee) == "self.paginate_queryset" else None
        return cuts_pages(repo, view) if view else call.name == "Paginator"
    params = [param for param, argument in arguments_by_param(call, helper).items() if argument is call.args[0]]
    variable = variable_of(params[0].target) if params else None
    methods = {follower.name for use in (variable.uses if variable else ()) if (follower := next_call(use))}
    return bool(methods & {"paginate", "offset", "limit", "slice"}) and "order" not in helper.text
