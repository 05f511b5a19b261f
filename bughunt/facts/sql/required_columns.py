"""Columns that an INSERT leaves out, and for which the database has no value of its own."""

from __future__ import annotations

import re

from bughunt.concepts.migrations.migration import migration_at
from bughunt.concepts.queries.statements import Statement
from bughunt.concepts.tables.table import Column, Table
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import steps_until
from bughunt.facts.schema.dialect import dialects_of
from bughunt.facts.schema.folding import folded
from bughunt.facts.sql.definitions import texts_naming
from bughunt.facts.sql.names import table_behind
from bughunt.resolve.repo import Repo
from bughunt.syntax.sql.model import Select, Source

_TOLERANT = Pattern(r"\binsert\s+(?:or\s+\w+|ignore)\b")


def omitted_columns(repo: Repo, statement: Statement, insert: Select) -> list[Column]:
    is_listed = insert.targets and all(each.op == "column" for each in insert.targets)
    if not is_listed or _TOLERANT.search(statement.text):
        return []
    table = table_behind(repo, statement, insert.sources[0]) or _table_of_the_day(repo, statement, insert.sources[0])
    if table is None or table.model or not table.is_complete or table.is_open:
        return []
    given = [table.column(each.name) for each in insert.targets]
    required = (each for each in table.columns.values() if each.is_nullable is False and not each.has_default)
    omitted = [each for each in required if each not in given and (each.name,) != table.primary_key]
    if table.library:  # What only the migrations know may be missing from a database made from the model.
        omitted = [each for each in omitted if each.node.module is table.node.module]
    if not omitted or None in given or "mysql" in dialects_of(repo, statement.node.module.path):
        return []
    return [each for each in omitted if not _may_be_filled(repo, statement, table, each)]


def _table_of_the_day(repo: Repo, statement: Statement, target: Source) -> Table | None:
    """For an up step, a table that its own migration has made: no database can then have it in another shape."""
    migration = migration_at(repo, statement.node.module.path)
    if migration is None or target.table not in migration.created_tables or not migration.has_ordered_steps:
        return None
    inserts = (each for each in migration.database_steps if each.kind == "insert" and each.table == target.table)
    steps = [each for each in inserts if statement.node.contains(each.node)]
    made = steps_until(migration, steps[0]) if len(steps) == 1 else []
    is_sure = all(each.node.module is migration.module and "conditional" not in each.traits for each in made)
    return folded(made) if is_sure else None


def _may_be_filled(repo: Repo, statement: Statement, table: Table, column: Column) -> bool:
    """By a trigger, or after a change in some script that the schema's readers have missed."""
    name = re.escape(column.name)
    fills = Pattern(
        rf"\bnew\W+{name}\b|\b{name}\W+(?:set\s+default|drop\s+not\s+null)|\bdrop\s+column\W+(?:if exists\W+)?{name}\b"
    )
    creates = Pattern(rf"\bcreate\s+table\W+(?:if not exists\W+)?(?:public\W+)?{re.escape(table.name)}\b")
    texts = texts_naming(repo, column.name, statement.node.module.language).values()
    makers = texts_naming(repo, table.name, statement.node.module.language)
    is_made_otherwise = any(
        creates.search(text) and text not in texts for path, text in makers.items() if path != table.node.module.path
    )
    return is_made_otherwise or any(map(fills.search, texts))
