"""Whether an expression of a statement can be NULL, and which conditions rule that out."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from bughunt.concepts.queries.statements import Statement
from bughunt.facts.sql.keys import always_matches
from bughunt.facts.sql.names import field_of, is_ever_null, output_behind, sees_current_schema, source_of_column
from bughunt.resolve.repo import Repo
from bughunt.syntax.sql.model import COMPARISONS, Expr, Select, Source, conjuncts

_PASSES_NULL_ON = COMPARISONS | {"arithmetic", "cast", "like", "not"}
_STRICT_CALLS = frozenset({"to_jsonb", "to_json", "row_to_json", "lower", "upper", "date", "date_trunc", "length"})
_NULL_ON_NO_ROWS = frozenset({"sum", "avg", "min", "max"})


class NullCause(NamedTuple):
    """`kind` is "join", "column" or "aggregate". `when` completes a sentence about the data that gives the NULL."""

    kind: str
    expr: Expr
    when: str
    source: Source | None = None


def carriers(expr: Expr) -> list[Expr]:
    """The columns whose NULL makes the whole expression NULL."""
    if expr.op in ("column", "star"):
        return [expr]
    if expr.op in _PASSES_NULL_ON or (expr.op == "call" and expr.name in _STRICT_CALLS):
        return [column for operand in expr.args for column in carriers(operand)]
    return carriers(expr.args[0]) if expr.op in ("in", "not in", "between") and expr.args else []


def rejects_null(condition: Expr, is_null: Callable[[Expr], bool]) -> bool:
    """Whether the condition cannot hold while the columns that `is_null` picks are NULL."""
    if condition.op in ("and", "or"):
        return (any if condition.op == "and" else all)(rejects_null(part, is_null) for part in condition.args)
    return any(map(is_null, carriers(condition.args[0] if condition.op == "is not null" else condition)))


def rejection_of(repo: Repo, statement: Statement, source: Source) -> Expr | None:
    """The condition that removes every row for which an outer join found nothing in `source`."""
    return next((each for each in source.select.conditions if rejects_source(repo, statement, each, source)), None)


def rejects_source(repo: Repo, statement: Statement, condition: Expr, source: Source) -> bool:
    return rejects_null(condition, lambda column: source_read_by(repo, statement, column) is source)


def source_read_by(repo: Repo, statement: Statement, column: Expr) -> Source | None:
    """Like `source_of_column`, but an alias that stands for its whole row counts too."""
    whole_row = None if column.qualifier else column.select.source_named(column.name)
    return whole_row or source_of_column(repo, statement, column)


def can_be_missing(repo: Repo, statement: Statement, source: Source) -> bool:
    """Whether the result can have rows in which an outer join found nothing in `source`."""
    if not source.is_optional or (source.is_lateral and not source.query) or rejection_of(repo, statement, source):
        return False
    if source.query and is_single_aggregate(source.query) and not (source.on and source.on.columns()):
        return False
    if (partner := always_matches(repo, statement, source)) and not can_be_missing(repo, statement, partner):
        return False
    later = source.select.sources[len(source.earlier) + 1 :]
    return not any(
        other.on and rejects_source(repo, statement, other.on, source) and rejection_of(repo, statement, other)
        for other in later
    )


def is_single_aggregate(select: Select) -> bool:
    """Whether it gives exactly one row, however many it reads."""
    return select.kind == "select" and bool(select.aggregates) and select.group is None and select.having is None


def null_cause(repo: Repo, statement: Statement, expr: Expr) -> NullCause | None:
    """Why the expression can be NULL; None if it cannot, or if that is not known."""
    if not sees_current_schema(statement):
        return None
    plain = expr.uncast
    if plain.is_aggregate and plain.name in _NULL_ON_NO_ROWS and is_single_aggregate(plain.select):
        return NullCause("aggregate", plain, f"no row matches, so that {statement.quoted(plain)} is NULL")
    return next(filter(None, (_column_cause(repo, statement, column) for column in carriers(expr))), None)


def _column_cause(repo: Repo, statement: Statement, column: Expr) -> NullCause | None:
    source = source_read_by(repo, statement, column)
    if source is None or source.select is not column.select or _is_tested(column):
        return None
    if can_be_missing(repo, statement, source):
        return NullCause("join", column, f"the outer join finds no row of `{source.table or source.name}`", source)

    def is_it(other: Expr) -> bool:
        return other.name == column.name and source_of_column(repo, statement, other) is source

    conditions = [*column.select.conditions, *conjuncts(source.on)]
    is_joined_by = any(column.name in other.using for other in column.select.sources)
    if is_joined_by or any(rejects_null(condition, is_it) for condition in conditions):
        return None
    if inner := output_behind(source, column.name):
        return null_cause(repo, statement, inner)
    field = field_of(repo, statement, column)
    if field and is_ever_null(repo, statement, field):
        return NullCause("column", column, f"a row has NULL in `{field.label}`, which the schema allows", source)
    return None


def _is_tested(column: Expr) -> bool:
    """Whether it sits in a CASE, which presumably deals with NULL."""
    return any(holder.op == "case" for holder in column.ancestors())
