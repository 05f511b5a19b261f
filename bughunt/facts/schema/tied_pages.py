"""Pages that are cut from an order with ties: in raw SQL, in ORM queries, and by a model's default order."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bughunt.concepts.queries.orm_pages import paged_queries
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.statements import Statement, sql_statements
from bughunt.concepts.tables.table import Table
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.drift import models_across
from bughunt.facts.schema.lookup import table_named, table_of
from bughunt.facts.schema.models import models_in
from bughunt.facts.schema.orders import can_tie, pager_of, tied_keys
from bughunt.facts.schema.rows import gives_models
from bughunt.facts.sql.names import table_behind
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of
from bughunt.syntax.sql.model import Expr
from bughunt.syntax.sql.outline import HOLE

_OFFSET = Pattern(r"(?s)\border\s+by\b.*(\boffset\b|\blimit\s+\S+\s*,)")
_CHOSEN_KEY = Pattern(rf"\border\s+by\s+(?:({HOLE})(?:\s+(?:{HOLE}|asc|desc))?|([\w.]+)\s+{HOLE})\s+limit\b")
_TABLE = Pattern(r"\b(?:from|join)\s+\"?(\w+)")


class TiedPage(NamedTuple):
    """`node` is the order, by `names`. `table` is a bare name where no schema describes it."""

    node: ir.Node
    table: Table | str | None
    names: list[str]
    pager: ir.Node | None = None


def paged_subjects(repo: Repo, module: ir.Module) -> list[Query | Statement | Table]:
    return [
        *(query for query in paged_queries(repo, module) if query.sql is None),
        *(statement for statement in sql_statements(repo, module) if _OFFSET.search(statement.text)),
        *(_ordered_models(repo, module) if module.holds(b"ordering") else ()),
    ]


def _ordered_models(repo: Repo, module: ir.Module) -> list[Table]:
    """In a diff, those whose order or keys differ, or that another touched file may have come to serve."""
    head = repo.after or repo
    settled = [_order_of(each) for each in models_across(repo, module)]
    touched = [head.text(path) for path in head.change.touched if path != module.path] if head.change else []
    views = [text for text in touched if "queryset" in text or "model =" in text]
    ordered = (each for each in models_in(repo, module) if each.ordering)
    return [each for each in ordered if _order_of(each) not in settled or any(each.model in text for text in views)]


def _order_of(table: Table) -> object:
    return table.name, table.ordering, [index.columns for index in table.indexes if index.is_unique]


def tied_pages(repo: Repo, paged: Query | Statement | Table) -> Iterator[TiedPage]:
    if isinstance(paged, Table):
        if paged.name and _ties_by_default(paged, _likely_scope(paged)) and (view := pager_of(repo, paged)):
            yield _by_default(paged, view)
    elif isinstance(paged, Statement):
        chosen = _CHOSEN_KEY.search(paged.text)
        yield from _with_chosen_key(repo, paged, chosen) if chosen else _in_sql(repo, paged)
    elif paged.is_whole and paged.offset and "cursor" not in paged.options and not _merges_rows(paged):
        yield from _in_orm_query(repo, paged, paged.offset)


def _merges_rows(query: Query) -> bool:
    """The sort keys may then be all that tells two rows apart. A bare `distinct()` of whole models merges none."""
    narrowed = (step.call for step in query.steps if step.role == "distinct")
    return query.has_step("group") or any(
        call.args or not call.is_python or not gives_models(query) for call in narrowed
    )


def _in_orm_query(repo: Repo, query: Query, pager: ir.Node) -> Iterator[TiedPage]:
    names = [sort.column or "" for sort in query.order]
    if "id" in names:
        return
    table = table_of(repo, query)
    fixed = [each.column for each in query.filters if each.operator == "=" and each.is_required]
    may_be_joined = query.has_step("join") and any(isinstance(sort.node, ir.Member) for sort in query.order)
    if can_tie(table, names, fixed) and not may_be_joined:
        yield TiedPage(query.order[0].node, table or query.table, names, pager)
    elif len(names) == 1 and (column := _chosen_column(query.order[0].node)):
        yield TiedPage(column, table or query.table, [f"[{column.text}]"], pager)
    elif table and not query.has_step("order") and not names and _ties_by_default(table, fixed):
        yield _by_default(table, pager)


def _likely_scope(table: Table) -> list[str]:
    """The parents within which the sort column is unique. A view most likely lists one parent's rows."""
    parents = {column for key in table.foreign_keys for column in key.columns}
    sorted_by = set(table.sql_names(name for name, _ in table.ordering))
    keys = (index.columns for index in table.indexes if index.is_unique and sorted_by & {*index.columns})
    return [column for key in keys for column in key if column in parents]


def _ties_by_default(table: Table, fixed: Sequence[str]) -> bool:
    return can_tie(table, [name for name, _ in table.ordering], fixed)


def _chosen_column(key: ir.Node) -> ir.Node | None:
    """The `sort` of `{ [sort]: direction }` and of `[[sort, direction]]`."""
    is_in_pair = isinstance(key.parent, ir.List) and isinstance(key.parent.parent, ir.List) and not key.is_python
    chosen = key.key_node if isinstance(key, ir.Field) else key if is_in_pair else None
    return chosen if isinstance(chosen, ir.Name) else None


def _by_default(table: Table, pager: ir.Node) -> TiedPage:
    assert table.ordering_node is not None
    return TiedPage(table.ordering_node, table, [name for name, _ in table.ordering], pager)


def _with_chosen_key(repo: Repo, statement: Statement, chosen: re.Match[str]) -> Iterator[TiedPage]:
    """SQL whose one sort column, or its direction, is formatted in."""
    sql, path = statement.query.sql if statement.query else None, statement.node.module.path
    hole = sql.holes[statement.text.count(HOLE, 0, chosen.start(1))] if sql and chosen[1] else None
    choices = (
        [string_of(each.value) or "" for each in reaching(hole)] if isinstance(hole, ir.Name) else [chosen[2] or ""]
    )
    tables = [table_named(repo, name, path) for name in _TABLE.regex.findall(statement.text)]
    for name in (choice.rpartition(".")[2] for choice in choices):
        owners = [table for table in tables if table and table.column(name)]
        if owners and all(can_tie(table, [name]) for table in owners):
            yield TiedPage(statement.node, owners[0], [name])
            return


def _in_sql(repo: Repo, statement: Statement) -> Iterator[TiedPage]:
    for select in statement.selects:
        keys = [key.expr for key in select.order]
        is_paged = select.offset and select.limit and not _is(select.offset, "0") and not _is(select.limit, "1")
        if is_paged and select.sources and tied_keys(repo, statement, select, keys):
            names = [
                key.name if key.op == "column" else statement.quoted(key).strip("`")
                for key in map(select.meaning_of, keys)
            ]
            source = select.sources[0]
            yield TiedPage(statement.at(keys[0]), table_behind(repo, statement, source) or source.table, names)


def _is(expr: Expr | None, number: str) -> bool:
    return expr is not None and expr.op == "literal" and expr.name == number
