"""Columns and aliases that a statement names, and that certainly do not exist."""

from __future__ import annotations

import re

from bughunt.concepts.queries.raw import is_named_for_sql
from bughunt.concepts.queries.statements import Statement
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.users import is_dropped_by_change
from bughunt.facts.schema.dialect import dialect_of
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.sql.definitions import may_have_column
from bughunt.facts.sql.names import names_in, table_behind
from bughunt.resolve.repo import Repo
from bughunt.syntax.sql.model import Expr

Fault = tuple[str, str, set[str]]
_ROW_NAMES = ("excluded", "new", "old", "public", "inserted", "deleted", "global", "session")


def unknown_names(repo: Repo, statement: Statement) -> list[tuple[Expr, Fault]]:
    """The first use of each, with its name, what is wrong, and the names that do exist there."""
    columns = [expr for expr in statement.exprs if expr.op in ("column", "star")] if statement.has_all_sources else []
    faults = {column: fault for column in columns if (fault := _unknown_alias(statement, column))}
    if faults and _may_be_another_language(repo, statement, {fault[0] for fault in faults.values()}):
        return []
    unknown = {column: fault for column in columns if (fault := _unknown_name(repo, statement, column))}
    names = {fault[0] for fault in unknown.values()}
    # Several, with none that is known, suggest another database's table.
    if len(names) == 1 or (names and len(unknown) < len(columns) and is_in_full_sight(repo, statement.node)):
        faults |= {column: fault for column, fault in unknown.items() if not _is_being_changed(repo, statement, column)}
    return list({fault[0]: (column, fault) for column, fault in reversed(faults.items())}.values())


def _may_be_another_language(repo: Repo, statement: Statement, aliases: set[str]) -> bool:
    """Analytics services take text like SQL, in which `a.b` is a field of a record. Slips come singly."""
    sources = (source for select in statement.selects for source in select.sources)
    is_odd = statement.query is not None and (len(aliases) > 1 or not is_named_for_sql(statement.query.node))
    return is_odd and not any(table_behind(repo, statement, source) for source in sources)


def _is_being_changed(repo: Repo, statement: Statement, column: Expr) -> bool:
    """The file alters the column or declares such a variable; or this change drops it, which another rule reports."""
    if Pattern(rf"\b((add|rename)\s+column|declare)\s+(if not exists\s+)?{re.escape(column.name)}\b").search(
        statement.node.module.text
    ):
        return True
    sources = [source for source in column.select.visible_sources if column.qualifier in ("", source.name)]
    return any(source.table and is_dropped_by_change(repo, source.table, column.name) for source in sources)


def _unknown_alias(statement: Statement, column: Expr) -> Fault | None:
    alias = column.qualifier
    if not alias or alias in _ROW_NAMES or column.select.source_named(alias) or column.clause == "target":
        return None
    if column.select.kind == "union":
        return None  # Some databases sort a union by the names of its first side.
    if any(select.output_at(alias) for select in statement.selects):
        return None  # Some databases read `value.field` from a column.
    known = {source.name for source in column.select.visible_sources}
    return alias, f"`{column.label}` uses the alias `{alias}`, which no FROM or JOIN here declares", known


def _unknown_name(repo: Repo, statement: Statement, column: Expr) -> Fault | None:
    select, name = column.select, column.name
    if column.qualifier and name == "count":
        return None  # PostgreSQL reads `t.count` as `count(t)`.
    if (
        column.op == "star"
        or not name
        or select.kind == "union"
        or (not column.qualifier and select.source_named(name))
    ):
        return None
    if column.clause == "target" or column.qualifier == "excluded":
        sources = select.sources[:1] if select.kind == "insert" or not column.qualifier else []
    else:
        sources = (
            list(filter(None, [select.source_named(column.qualifier)])) if column.qualifier else select.visible_sources
        )
    names = [names_in(repo, statement, source) for source in sources]
    if not names or not all(each.lacks(name) for each in names):
        return None
    if not column.qualifier and column.clause != "target":
        is_alias = any(output.name == name and output.expr is not column for output in select.outputs)
        is_strict = dialect_of(repo, statement.node.module.path) == "postgres"
        if (column.is_quoted and not (is_strict and name.isidentifier())) or (
            is_alias and (column.clause in ("order", "group") or not is_strict)
        ):
            return None  # SQLite and MySQL read "text" as a string, and let more clauses name an output.
    if any(source.table and may_have_column(repo, source.table, name, statement.node.module) for source in sources):
        return None
    tables = " or ".join(f"`{each}`" for each in dict.fromkeys(source.table or source.name for source in sources))
    return name, f"there is no column `{name}` in {tables}", {known for each in names for known in each.known}
