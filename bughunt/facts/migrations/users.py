"""The application's queries and models that name a table or a column."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.migrations.migration import is_migration
from bughunt.concepts.queries.finder import queries
from bughunt.concepts.queries.statements import Statement, sql_statements
from bughunt.facts.migrations.existing import names
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import MIGRATION_PATH, Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.model import Expr, Select

_MAX_FILES = 40


def uses_of(repo: Repo, table: str, column: str = "") -> Iterator[Node]:
    """With no `column`, the uses of the table itself. Migrations are left out: they run in their own time."""
    for language in (Language.SQL, Language.PYTHON, Language.JAVASCRIPT):
        paths = [path for path in repo.mentioning(column or table, language) if not MIGRATION_PATH.search(path)]
        paths = [path for path in paths if _may_query(repo.text(path), table) and not is_migration(repo, path)]
        for module in filter(None, map(repo.module, paths[:_MAX_FILES])):
            for statement in sql_statements(repo, module):
                if names(statement.text, table) and names(statement.text, column or table):
                    yield from _in_statement(statement, table.lower(), column.lower())
            yield from _in_builders(repo, module, table, column)


def _may_query(text: str, table: str) -> bool:
    return table in text and names(text, table)


def _in_statement(statement: Statement, table: str, column: str) -> Iterator[Node]:
    for select in statement.selects:
        if not column:
            yield from (statement.at(source) for source in select.sources if (source.table or "").lower() == table)
        for expr in (*select.exprs, *select.targets) if column else ():
            if expr.op == "column" and expr.name.lower() == column and _table_of(expr, select) == table:
                yield statement.at(expr)


def _table_of(column: Expr, select: Select) -> str:
    """Empty unless the statement alone settles it."""
    if column.qualifier:
        source = select.source_named(column.qualifier)
    elif column in select.targets:
        source = select.sources[0] if select.sources else None
    else:
        is_alias = any(output.name == column.name and output.expr is not column for output in select.outputs)
        source = select.sources[0] if len(select.sources) == 1 and not (is_alias or select.outer) else None
    return (source.table or "").lower() if source else ""


def _in_builders(repo: Repo, module: ir.Module, table: str, column: str) -> Iterator[Node]:
    """A query builder with no model names both in strings."""
    for query in queries(repo, module):
        if query.sql is None and query.table == table and query.library in ("knex", "kysely"):
            strings = (each for each in query.node.find(ir.Literal) if each.value in (column, f"{table}.{column}"))
            keys = (each for each in query.node.find(ir.Field) if each.key == column)
            is_alone = "join" not in query.node.text.lower()
            yield from [query.node] if not column else [*strings, *keys] * is_alone
