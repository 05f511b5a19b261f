"""Descending sorts that pick the top rows and that a NULL can win, in raw SQL and in ORM queries."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.statements import Statement
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.lookup import table_of
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.sql.definitions import texts_naming
from bughunt.facts.sql.keys import is_one_row
from bughunt.facts.sql.names import source_of_column
from bughunt.facts.sql.null_habits import holds_nulls, tells_state
from bughunt.facts.sql.nulls import null_cause
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.model import COMPARISONS, Expr, Ordering, Select, Source

_DESCENDS = Pattern(r"\bdesc\b(?!\s+nulls)")
_STATES_NULLS = Pattern(r"[\s)]*desc\s+nulls\b")
_RANKS = ("row_number", "rank", "dense_rank")


class NullableTop(NamedTuple):
    """`when` completes a sentence about the data that gives the NULL. `join` is the outer join to blame, if any.

    `is_shown` is False where only the schema says that the column can be NULL.
    """

    node: Node
    column: str
    when: str
    subject: str
    is_shown: bool
    join: Node | None = None


def nullable_tops(repo: Repo, query: Statement | Query) -> Iterator[NullableTop]:
    if isinstance(query, Statement):
        yield from _in_statement(repo, query) if _DESCENDS.search(query.text) else ()
    elif query.order and (top := _in_orm_query(repo, query)):
        yield top


def _in_orm_query(repo: Repo, query: Query) -> NullableTop | None:
    key, last = query.order[0], query.node
    is_cut = query.rows == "first" or (query.limit and not query.offset) or _is_indexed_from_start(last)
    if last.name != "latest" and not (is_cut and key.is_descending and last.name != "last"):
        return None
    steps = [node.text for step in query.steps if step.role == "order" for node in step.call.args]
    if key.column is None or not query.is_whole or "nulls" in " ".join([key.node.text, *steps]).lower():
        return None
    if query.has_unread_filters or any(key.column in each.column for each in query.filters):
        return None
    if tells_state(each.column for each in query.filters):
        return None
    table = table_of(repo, query)
    column = table.column(key.column) if table else None
    if not (table and column and holds_nulls(repo, table, column, last.module.language)):
        return None
    when = f"a row of `{table.model or table.name}` has no `{key.column}`, which the schema allows"
    is_shown = is_in_full_sight(repo, last)
    return NullableTop(key.node if key.node.module is last.module else last, key.column, when, key.column, is_shown)


def _is_sorted_warily(repo: Repo, column: str, place: Node) -> bool:
    """Whether another query puts this column's NULLs last, and so shows that it has some."""
    wary = Pattern(rf"\b{re.escape(column)}\b\W+(?:(?:sort|desc)\W+)+nulls\W*_?last")
    return any(map(wary.search, texts_naming(repo, column, place.module.language).values()))


def _is_indexed_from_start(call: ir.Call) -> bool:
    """`[0]` or `[:n]`."""
    index = call.parent
    if not (call.is_python and isinstance(index, ir.Index) and index.base is call):
        return False
    start = index.key.operands[0] if isinstance(index.key, ir.Op) else index.key
    return isinstance(start, ir.Literal) and not start.value


def _in_statement(repo: Repo, statement: Statement) -> Iterator[NullableTop]:
    for select, key, groups in _deciding_keys(statement):
        if not (key.is_descending and key.nulls_first) or _STATES_NULLS.match(statement.text[key.expr.end :]):
            continue
        cause = null_cause(repo, statement, select.meaning_of(key.expr))
        joined = cause.source if cause and cause.kind == "join" else None
        tested = (column.name for each in select.conditions for column in each.columns())
        if cause and not joined and tells_state(tested):
            continue
        if cause and not (joined and _has_no_rival(repo, statement, joined, groups)):
            place, subject = statement.at(key.expr), statement.subject(cause.expr.name)
            join = statement.at(joined) if joined else None
            is_single = select.limit is None or select.limit.name == "1"
            is_known = join or is_in_full_sight(repo, statement.node)
            is_shown = is_known or (is_single and _is_sorted_warily(repo, cause.expr.name, place))
            yield NullableTop(place, cause.expr.label, cause.when, subject, bool(is_shown), join)


def _deciding_keys(statement: Statement) -> Iterator[tuple[Select, Ordering, Sequence[Expr]]]:
    """Each sort key that picks the top rows, and what the rows are grouped by first."""
    for select in statement.selects:
        is_cut = (select.limit and not select.offset) or (select is statement.root and statement.rows)
        if is_cut or select.distinct_on:
            yield from ((select, key, select.distinct_on) for key in select.order[len(select.distinct_on) :][:1])
        for call in select.exprs:
            if call.order and (call.name == "first_value" or (call.name in _RANKS and _is_compared(statement, call))):
                yield select, call.order[0], call.partition or ()


def _has_no_rival(repo: Repo, statement: Statement, joined: Source, groups: Sequence[Expr]) -> bool:
    """Where each group has one row to join from, a row with no match has no rival."""
    fixed = frozenset(filter(None, (source_of_column(repo, statement, key) for key in groups)))
    partners = (
        {source_of_column(repo, statement, column) for column in joined.on.columns()}
        if joined.on
        else set(joined.earlier)
    )
    return all(each in (joined, *fixed) or is_one_row(repo, statement, each, fixed) for each in partners if each)


def _is_compared(statement: Statement, rank: Expr) -> bool:
    name = next((output.name for output in rank.select.outputs if output.expr is rank), None)
    uses = [rank, *(expr for expr in statement.exprs if expr.op == "column" and expr.name == name)]
    return any(use.parent and use.parent.op in COMPARISONS for use in uses)
