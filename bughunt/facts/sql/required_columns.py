"""Columns that an INSERT leaves out, and for which the database has no value of its own."""

from __future__ import annotations

import re

from bughunt.concepts.queries.statements import Statement
from bughunt.concepts.tables.table import Column, Table
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.dialect import dialects_of
from bughunt.facts.sql.definitions import texts_naming
from bughunt.facts.sql.names import table_behind
from bughunt.resolve.repo import Repo
from bughunt.syntax.sql.model import Select

_TOLERANT = Pattern(r"\binsert\s+(?:or\s+\w+|ignore)\b")


def omitted_columns(repo: Repo, statement: Statement, insert: Select) -> list[Column]:
    is_listed = insert.targets and all(each.op == "column" for each in insert.targets)
    table = (
        table_behind(repo, statement, insert.sources[0]) if is_listed and not _TOLERANT.search(statement.text) else None
    )
    if table is None or table.model or not table.is_complete or table.is_open:
        return []
    given = [table.column(each.name) for each in insert.targets]
    required = (each for each in table.columns.values() if each.is_nullable is False and not each.has_default)
    omitted = [each for each in required if each not in given and (each.name,) != table.primary_key]
    if not omitted or None in given or "mysql" in dialects_of(repo, statement.node.module.path):
        return []
    return [each for each in omitted if not _may_be_filled(repo, statement, table, each)]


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
