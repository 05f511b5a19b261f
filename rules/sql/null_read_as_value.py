from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, place_of, quoted, rule
from bughunt.api.queries import Query, queries
from bughunt.api.sql import (
    Expr,
    NullCause,
    Statement,
    demand_of,
    fails_on_null,
    fields_of,
    first_unguarded,
    is_one_row,
    null_cause,
    result_pieces,
    row_schema_of,
    statement_of,
)

_MAKES_NULLS = Pattern(r"\b(left|right|full)\s+(outer\s+)?join\b|\b(sum|avg|min|max)\s*\(")
_COUNTS = Pattern(r"\bcount\s*\(")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def null_read_as_value(query: Query, repo: Repo) -> Iterator[Finding]:
    """A column that can be NULL is read as if it never were.

    Why it breaks: an outer join that finds nothing, a SUM over no rows and a nullable column all give NULL. A row
    schema that requires a value then rejects the row, and code that computes with it or takes a part of it throws.

    Fires on: such a column under a zod schema that is not nullable, or dereferenced or used in Python arithmetic with
    no test before.

    Quiet on: COALESCE, a WHERE that rules the NULL out, a LEFT JOIN along a NOT NULL foreign key, an aggregate beside a
    count, and a column that has a default or that every insert fills.
    """
    demands = list(_demands(repo, query, query.sql.filled())) if query.sql else []
    statement = statement_of(repo, query) if demands else None
    root = statement.root if statement and statement.is_whole else None
    if statement is None or root is None:
        return
    reported = set()
    for key, reader, is_schema in demands:
        output = root.output_at(key)
        cause = (
            null_cause(repo, statement, output.expr) if output and (not is_schema or _is_made(output.expr)) else None
        )
        if not (output and cause) or (is_schema and cause.kind == "column"):
            continue  # A row schema often knows better than an old table's definition.
        if cause.source in reported or (
            cause.kind == "aggregate" and _COUNTS.search(query.node.scope.text + statement.text)
        ):
            continue
        reported.add(cause.source)
        name = f"`{output.name}`" if output.expr.uncast.op != "call" and output.name else statement.quoted(output.expr)
        yield Finding(
            reader if reader.module is query.node.module else query.node,
            bug=f"{name} can be NULL, but {'the row schema requires a value' if is_schema else 'it is used untested'}",
            trigger=f"{cause.when}: {place_of(query.node)} {'fails validation' if is_schema else 'throws'}",
            remedy=f"allow for null in {quoted(reader)}, or give {name} a value with COALESCE",
            subject=statement.subject(output.name),
            related=[(statement.at(cause.source or cause.expr), "the NULL comes from here"), (query.node, "read here")],
            severity=Severity.MEDIUM if _rests_on_schema(repo, statement, cause) else None,
        )


def _is_made(expr: Expr) -> bool:
    """Whether the statement itself may make the NULL. For a plain table's column the schema need not be read."""
    sources = (expr.select.source_named(each.qualifier) for each in expr.walk() if each.op in ("column", "star"))
    return expr.uncast.is_aggregate or any(each is None or each.is_optional or each.query for each in sources)


def _rests_on_schema(repo: Repo, statement: Statement, cause: NullCause) -> bool:
    """Whether the NULL needs a nullable column or key to be empty, which the code may never allow."""
    source = cause.source
    return cause.kind == "column" or bool(source and is_one_row(repo, statement, source, frozenset(source.earlier)))


def _demands(repo: Repo, query: Query, sql: str) -> Iterator[tuple[str | int, ir.Node, bool]]:
    """Each column that must have a value, what demands it, and whether that is a row schema."""
    if schema := row_schema_of(repo, query):
        if not _MAKES_NULLS.search(sql):
            return
        fields = fields_of(repo, schema)
        wanted: dict[str | int, ir.Node] = {0: schema} if fields is None else dict(fields.items())
        yield from ((key, node, True) for key, node in wanted.items() if demand_of(repo, node).rejects_null)
        return
    reads = [piece for piece in result_pieces(repo, query) if piece.shape == "field"]
    for key in dict.fromkeys(piece.key for piece in reads):
        uses = [piece.node for piece in reads if piece.key == key]
        if failing := first_unguarded(uses, filter(fails_on_null, uses)):
            yield key, failing, False
