"""A query's tables, filters, order and written values, read alike from an ORM chain and from raw SQL."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.bindings import bound_value
from bughunt.concepts.queries.query import MIRRORED, Filter, Query, Sort
from bughunt.concepts.queries.statements import Statement, statement_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.model import COMPARISONS, Expr, Select


class Clauses(NamedTuple):
    """For raw SQL, a value is the argument bound to a placeholder, or else a bare spot in the SQL."""

    tables: list[str]
    filters: list[Filter]
    has_unread_filters: bool
    order: list[Sort]
    written: dict[str, Node]
    limit: Node | None
    offset: Node | None


@memoised
def clauses_of(repo: Repo, query: Query) -> Clauses:
    """Raw SQL is parsed for this, which can cost 200 ms the first time: ask only about a real suspect."""
    statement = statement_of(repo, query)
    tables = [query.table] if query.table else []
    if statement is None or statement.root is None:
        is_unread = query.has_unread_filters or query.sql is not None
        return Clauses(tables, query.filters, is_unread, query.order, query.written, query.limit, query.offset)
    writes = (select for select in statement.selects if select.kind in ("insert", "update", "delete"))
    select = next(writes, statement.root)

    def value(expr: Expr) -> Node:
        return bound_value(repo, query, statement, expr) or statement.at(expr)

    filters = [_filter(repo, query, statement, condition) for condition in select.conditions]
    tables += [source.table for each in statement.selects for source in each.sources if source.table]
    return Clauses(
        tables=list(dict.fromkeys(tables)),
        filters=list(filter(None, filters)),
        has_unread_filters=None in filters or not statement.is_whole,
        order=[Sort(_column(select, key.expr), key.is_descending, statement.at(key.expr)) for key in select.order],
        written={column: value(expr) for column, expr in select.written.items()},
        limit=value(select.limit) if select.limit else None,
        offset=value(select.offset) if select.offset else None,
    )


def _column(select: Select, key: Expr) -> str | None:
    meaning = select.meaning_of(key)
    return meaning.name if meaning.op == "column" else None


def _filter(repo: Repo, query: Query, statement: Statement, condition: Expr) -> Filter | None:
    operator, operands = condition.op, [operand.uncast for operand in condition.args]
    if operator in COMPARISONS and operands[0].op != "column":
        operator, operands = MIRRORED.get(operator, operator), operands[::-1]
    if operator not in (*COMPARISONS, "in", "not in", "like", "is null", "is not null") or operands[0].op != "column":
        return None
    column, *values = operands
    if len(values) == 1 and (values[0].op in ("any", "all") or (values[0].op, values[0].name) == ("call", "all")):
        operator, values = {"=": "in", "!=": "not in"}.get(operator, operator), list(values[0].args)
    if any(each.op == "column" for each in values):
        return None
    value = (bound_value(repo, query, statement, values[0]) or statement.at(values[0])) if values else None
    return Filter(column.name, operator, value, statement.at(condition))
