"""Which source and which schema column a name in a statement means."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from bughunt.concepts.queries.statements import Statement
from bughunt.concepts.tables.table import Column, Table
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.lookup import table_named
from bughunt.facts.sql.null_habits import holds_nulls
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import MIGRATION_PATH, Language
from bughunt.syntax.ir import Module
from bughunt.syntax.sql.model import Expr, Select, Source

_ALTERS = Pattern(r"\balter\s+table\s[^;]*\b(drop|rename)\b")
_DEFAULT_NAMESPACES = ("", "public", "main")
_SYSTEM_COLUMNS = frozenset(
    {"rownum", "ctid", "xmin", "xmax", "cmin", "cmax", "tableoid", "oid", "rowid", "_rowid_", "docid"}
)


class Names(NamedTuple):
    """Column names in lower case. Unless `is_complete`, there may be others."""

    known: frozenset[str]
    is_complete: bool

    def lacks(self, name: str) -> bool:
        return self.is_complete and name.lower() not in self.known and name not in _SYSTEM_COLUMNS


class Field(NamedTuple):
    """A column of the schema, as read through one of a statement's sources."""

    source: Source
    table: Table
    column: Column

    @property
    def label(self) -> str:
        return f"{self.table.name}.{self.column.name}"


def sees_current_schema(statement: Statement) -> bool:
    """A migration's statements ran against an earlier schema."""
    return not _changes_schema(statement.node.module)


@cache
def _changes_schema(module: Module) -> bool:
    is_script = module.language is Language.SQL and _ALTERS.search(module.text)
    return bool(is_script or MIGRATION_PATH.search(module.path)) or module.holds(b"\ndown_revision")


def table_behind(repo: Repo, statement: Statement, source: Source) -> Table | None:
    if source.table is None or source.namespace not in _DEFAULT_NAMESPACES or not sees_current_schema(statement):
        return None
    return table_named(repo, source.table, statement.node.module.path)


@memoised
def names_in(repo: Repo, statement: Statement, source: Source) -> Names:
    if table := table_behind(repo, statement, source):
        names = Names(frozenset(name.lower() for name in table.columns), table.is_complete and not table.is_open)
    else:
        names = output_names(repo, statement, source.query) if source.query else Names(frozenset(), False)
    return Names(names.known | {name.lower() for name in source.renamed}, names.is_complete)


def output_names(repo: Repo, statement: Statement, select: Select) -> Names:
    if select.kind == "union":
        return output_names(repo, statement, select.branches[0])
    parts = [Names(frozenset(), select.kind != "values" and bool(select.outputs))]
    for name, expr in select.outputs:
        if expr.op == "star":
            sources = [source for source in select.sources if expr.qualifier in ("", source.name)]
            parts += [names_in(repo, statement, source) for source in sources] or [Names(frozenset(), False)]
        else:
            parts.append(Names(frozenset([name.lower()] if name else []), bool(name)))
    return Names(frozenset().union(*(part.known for part in parts)), all(part.is_complete for part in parts))


def source_of_column(repo: Repo, statement: Statement, column: Expr) -> Source | None:
    """None when it is unknown, or ambiguous. The schema is read only where the text does not tell."""
    select: Select | None = column.select
    if column.op not in ("column", "star"):
        return None
    if column.qualifier:
        return column.select.source_named(column.qualifier)
    if column.clause == "target" or (len(column.select.sources) == 1 and column.select.outer is None):
        return column.select.sources[0]
    while select:
        names = {source: names_in(repo, statement, source) for source in select.sources}
        if holders := [source for source in select.sources if column.name.lower() in names[source].known]:
            return holders[0] if all(column.name in other.using for other in holders[1:]) else None
        if unknown := [source for source in select.sources if not names[source].is_complete]:
            return unknown[0] if len(select.sources) == 1 else None
        select = select.outer
    return None


def field_of(repo: Repo, statement: Statement, expr: Expr) -> Field | None:
    source = source_of_column(repo, statement, expr.uncast)
    table = table_behind(repo, statement, source) if source else None
    column = table.column(expr.uncast.name) if table else None
    return Field(source, table, column) if source and table and column else None


def is_ever_null(repo: Repo, statement: Statement, field: Field) -> bool:
    return holds_nulls(repo, field.table, field.column, statement.node.module.language)


def output_behind(source: Source, name: str) -> Expr | None:
    """The expression that a CTE or subquery gives under this name."""
    outputs = source.query.outputs if source.query and not source.renamed else []
    return next((output.expr for output in outputs if output.name == name), None)
