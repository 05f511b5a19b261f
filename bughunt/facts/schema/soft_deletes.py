"""How a project's reads of a table treat its soft-deleted rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import queries
from bughunt.concepts.queries.statements import sql_statements
from bughunt.concepts.tables.table import Column, Table
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.lookup import SQL_BUILDERS, model_of_query, soft_delete_column, table_of
from bughunt.facts.schema.rows import has_own_manager
from bughunt.facts.sql.keys import equated_columns
from bughunt.facts.sql.names import table_behind
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import MIGRATION_PATH, Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import symbol_of

_MAX_FILES = 40
_TESTED_MARK = Pattern(r"\b(deleted_?at|is_?deleted)\W*(is null|null|none|false|__isnull)")
_MEANS_ALL = frozenset({"deleted", "delete", "trash", "purge", "restore", "admin", "audit", "including", "any", "sync"})


class SoftRead(NamedTuple):
    """A read of a table that has a soft-delete `mark`, in which `fixed` columns are each compared with one value."""

    node: Node
    name: str
    """Of the function or named block."""
    table: Table
    mark: Column
    fixed: frozenset[str]
    tests_mark: bool
    spelling: str
    """The word by which the code names the table."""


@memoised
def soft_reads(repo: Repo, module: ir.Module) -> list[SoftRead]:
    return [] if MIGRATION_PATH.search(module.path) else [*_orm_reads(repo, module), *_raw_reads(repo, module)]


def _orm_reads(repo: Repo, module: ir.Module) -> Iterator[SoftRead]:
    for query in queries(repo, module) if module.language is not Language.SQL else ():
        if query.sql or query.kind != "select" or query.row or not query.table:
            continue
        table = table_of(repo, query) if query.library in SQL_BUILDERS else model_of_query(repo, query)
        table = table or _assumed(query.table, query.node)
        mark = soft_delete_column(table) if table and not table.hides_deleted else None
        if table and mark and not has_own_manager(repo, table, query):
            tests_mark = any(
                mark.attribute in each.text for each in (query.node, *(each.node for each in query.filters))
            )
            is_plain = not query.has_unread_filters and (query.is_whole or isinstance(query.node.parent, ir.Return))
            if tests_mark or is_plain:
                fixed = table.sql_names(each.column for each in query.filters if each.operator in ("=", "in"))
                yield SoftRead(
                    query.node, symbol_of(query.node), table, mark, frozenset(fixed), tests_mark, query.table
                )


def _raw_reads(repo: Repo, module: ir.Module) -> Iterator[SoftRead]:
    for statement in sql_statements(repo, module):
        root = statement.root if statement.text.lstrip()[:6].lower() == "select" and statement.is_whole else None
        source = root.sources[0] if root and root.sources else None
        table = table_behind(repo, statement, source) if source else None
        if root and source and source.table and len(root.sources) == 1:
            table = table or _assumed(source.table, statement.node)
        if source and table and (mark := soft_delete_column(table)):
            tests_mark = mark.name.lower() in statement.script.lower()  # A comment that names it shows intent.
            fixed = frozenset(table.sql_names(equated_columns(repo, statement, source, frozenset())))
            is_plain = all(each.op == "=" and each.args[1].op != "any" for each in source.select.conditions)
            if (fixed or len(source.select.sources) == 1) and (tests_mark or is_plain):
                name = statement.name or symbol_of(statement.node)
                yield SoftRead(statement.at(source), name, table, mark, fixed, tests_mark, source.table or "")


def _assumed(name: str, place: Node) -> Table | None:
    """Stands in for a table that no schema describes, in a file that tests a soft-delete mark."""
    mark = (
        _TESTED_MARK.search(place.module.source.decode(errors="replace")) if b"eleted" in place.module.source else None
    )
    if mark is None:
        return None
    table = Table(name, place)
    table.is_complete = False
    table.add(Column(mark[1], mark[1], "", None, False, place))
    return table


def other_reads(repo: Repo, read: SoftRead) -> list[SoftRead]:
    """The table's other reads that are meant for live rows, from a bounded number of files."""
    module = read.node.module
    names = [column.attribute.removesuffix("_id") for name in sorted(read.fixed) if (column := read.table.column(name))]
    reads_table = re.compile(
        rf"""(?i:from)[\s("`']+{re.escape(read.spelling)}\b|\b{re.escape(read.spelling)}["']?[.)]"""
    )
    paths = [path for path in repo.mentioning(read.spelling, module.language) if reads_table.search(repo.text(path))]
    if len(paths) > _MAX_FILES:
        paths = [path for path in paths if all(name in repo.text(path) for name in names)]
    modules = filter(None, map(repo.module, paths if len(paths) <= _MAX_FILES else [module.path]))
    found = (each for other in modules for each in soft_reads(repo, other))
    return [
        each
        for each in found
        if each.table.name == read.table.name and each.node is not read.node and not may_want_deleted(each)
    ]


def may_want_deleted(read: SoftRead) -> bool:
    """Whoever holds a row's key may well mean a deleted row, and a name such as `restore` says so."""
    is_named_so = not _MEANS_ALL.isdisjoint(words(f"{read.name} {read.node.module.path}"))
    return is_named_so or read.table.is_unique(read.fixed) is True or not read.fixed.isdisjoint(("id", "pk"))
