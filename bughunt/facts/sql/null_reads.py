"""Fields of a query's rows that can be NULL, and that code or a row schema takes for a value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.absence import fails_on_null, first_unguarded
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.results import Key, Piece, pieces_of, result_pieces
from bughunt.concepts.queries.row_schemas import demand_of, fields_of, row_schema_of
from bughunt.concepts.queries.statements import Statement, statement_of
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.sql.alone import stands_alone
from bughunt.facts.sql.keys import is_one_row
from bughunt.facts.sql.names import field_of
from bughunt.facts.sql.nulls import NullCause, null_cause
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, quoted, string_of
from bughunt.syntax.sql.model import Expr

_MAKES_NULLS = Pattern(r"\b(left|right|full)\s+(outer\s+)?join\b|\b(sum|avg|min|max)\s*\(")
_COUNTS = Pattern(r"\bcount\s*\(")


class NullRead(NamedTuple):
    """`when` completes a sentence about the data that gives the NULL, and `cause` is where the query makes it."""

    name: str
    reader: Node
    is_schema: bool
    when: str
    cause: Node
    subject: str
    severity: Severity


def null_reads(repo: Repo, query: Query) -> Iterator[NullRead]:
    return _in_raw_query(repo, query, query.sql.filled()) if query.sql else _in_orm_query(repo, query)


def _in_raw_query(repo: Repo, query: Query, sql: str) -> Iterator[NullRead]:
    schema = row_schema_of(repo, query)
    demands = list(_schema_demands(repo, schema, sql) if schema else _code_demands(result_pieces(repo, query)))
    statement = statement_of(repo, query) if demands else None
    if statement is None or not statement.is_whole or statement.root is None:
        return
    reported = set()
    for key, reader in demands:
        output = statement.root.output_at(key)
        cause = null_cause(repo, statement, output.expr) if output and (not schema or _is_made(output.expr)) else None
        if not (output and cause) or cause.source in reported or (schema and cause.kind == "column"):
            continue  # A row schema often knows better than an old table's definition.
        if cause.kind == "aggregate" and _COUNTS.search(query.node.scope.text + statement.text):
            continue
        reported.add(cause.source)
        name = f"`{output.name}`" if output.expr.uncast.op != "call" and output.name else statement.quoted(output.expr)
        place, subject = statement.at(cause.source or cause.expr), statement.subject(output.name)
        severity = Severity.HIGH
        if _rests_on_schema(repo, statement, cause):
            is_shown = stands_alone(repo, query.node) if schema else _is_likely_null(repo, statement, cause)
            severity = Severity.MEDIUM if is_shown else Severity.LOW
        yield NullRead(name, reader, schema is not None, cause.when, place, subject, severity)


def _is_made(expr: Expr) -> bool:
    """Whether the statement itself may make the NULL. For a plain table's column the schema need not be read."""
    sources = (expr.select.source_named(each.qualifier) for each in expr.walk() if each.op in ("column", "star"))
    return expr.uncast.is_aggregate or any(each is None or each.is_optional or each.query for each in sources)


def _rests_on_schema(repo: Repo, statement: Statement, cause: NullCause) -> bool:
    """Whether the NULL needs a nullable column or key to be empty, which the code may never allow."""
    source = cause.source
    return cause.kind == "column" or bool(source and is_one_row(repo, statement, source, frozenset(source.earlier)))


def _is_likely_null(repo: Repo, statement: Statement, cause: NullCause) -> bool:
    """A column that was added later is NULL in the older rows. Another may just never have been declared NOT NULL."""
    field = field_of(repo, statement, cause.expr) if cause.kind == "column" else None
    is_original = field is not None and field.column.node.module is field.table.node.module
    return not is_original or is_in_full_sight(repo, statement.node)


def _schema_demands(repo: Repo, schema: Node, sql: str) -> Iterator[tuple[Key, Node]]:
    if _MAKES_NULLS.search(sql):
        fields = fields_of(repo, schema)
        wanted: dict[Key, Node] = {0: schema} if fields is None else dict(fields.items())
        yield from ((key, node) for key, node in wanted.items() if demand_of(repo, node).rejects_null)


def _code_demands(pieces: list[Piece]) -> Iterator[tuple[Key, Node]]:
    reads = [piece for piece in pieces if piece.shape == "field"]
    for key in dict.fromkeys(piece.key for piece in reads):
        uses = [piece.node for piece in reads if piece.key == key]
        if failing := first_unguarded(uses, filter(fails_on_null, uses)):
            yield key, failing


def _in_orm_query(repo: Repo, query: Query) -> Iterator[NullRead]:
    joins = [call for _, call in query.steps if call.name in query.traits.get("outer_joins", ()) and call.args]
    if not joins or not query.is_whole or query.rows not in ("many", "first"):
        return
    demands = dict(_code_demands(pieces_of([Piece(query.node, "rows" if query.rows == "many" else "row")])))
    for join in joins if demands else ():
        joined = (string_of(join.args[0]) or dotted(join.args[0])).rpartition(" ")[2]
        later = (call for role, call in query.steps if role in ("filter", "join") and call not in joins)
        if not joined or any(f"{joined}." in each.text for call in later for each in call.args):
            continue  # That condition may drop the rows with no match.
        if reader := next((demands[key] for key in _fields_from(query, joined) if key in demands), None):
            severity = Severity.HIGH if stands_alone(repo, query.node) else Severity.LOW
            when = f"the outer join finds no row of `{joined}`"
            yield NullRead(quoted(reader), reader, False, when, join.args[0], joined, severity)


def _fields_from(query: Query, joined: str) -> Iterator[Key]:
    """The names and positions under which a row holds the joined table, or a column of it."""
    chosen = [each for role, call in query.steps if role == "select" for each in call.args]
    if not chosen:
        yield joined.rpartition(".")[2]
    for position, item in enumerate(
        each for one in chosen for each in (one.items if isinstance(one, ir.List) else [one])
    ):
        if isinstance(item, ir.Record):
            yield from (each.key for each in item.fields if each.key and _is_of(each.value, joined))
        elif _is_of(item, joined):
            yield from (position, (string_of(item) or dotted(item)).rpartition(".")[2].rpartition(" ")[2])


def _is_of(item: Node, table: str) -> bool:
    spelled = dotted(item) if isinstance(item, ir.Name | ir.Member) else string_of(item) or ""
    return table in (spelled, spelled.partition(" ")[0].rpartition(".")[0])
