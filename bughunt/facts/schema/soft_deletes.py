"""How a project's reads of a table treat its soft-deleted rows."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from bughunt.concepts.queries.absence import is_tested
from bughunt.concepts.queries.query import Filter, Query
from bughunt.concepts.queries.statements import Statement, sql_and_orm_queries
from bughunt.concepts.scripts import is_one_off
from bughunt.concepts.tables.table import Column, Table
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.lookup import SQL_BUILDERS, model_of_query, soft_delete_column, table_of
from bughunt.facts.schema.rows import has_own_manager
from bughunt.facts.sql.keys import equated_columns
from bughunt.facts.sql.names import table_behind
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import variable_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import symbol_of, user_of

_MAX_FILES = 40
_NEAR = 80
_BY_ID = Pattern(r"(?s)^(?!.*\bjoin\b).*\bwhere\s+(\w+\.)?id\s*=")
_TESTED_MARK = Pattern(
    r"(?:null\([\w.\"']*?|\b)(deleted_?at|is_?deleted)\W*(?:is null|(?:is_\()?(?:null|none|false)|__isnull|(?<=\)))"
)
_TEXT = Pattern(r"text|char|string|slug|email")
_CLASH = Pattern(r"taken|unique|already|duplicate|collision|conflict|available|in.?use\b")
_STATES = frozenset({"state", "status", "type", "kind", "role"})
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
    is_lookup: bool
    """Whether it may be meant to give one row."""
    call: ir.Call | None

    @property
    def is_by_name(self) -> bool:
        """Whether it looks a row up by a text that a new row can take over from a deleted one."""
        columns = filter(None, map(self.table.column, self.fixed))
        is_named = any(_TEXT.search(each.type) and _STATES.isdisjoint(words(each.name)) for each in columns)
        function = self.node.function
        is_remarked = function is not None and "delet" in function.text.lower()
        return self.is_lookup and is_named and self.table.is_unique(self.fixed) is False and not is_remarked

    @property
    def asks_if_taken(self) -> bool:
        """Whether only the row's presence is used, by code that speaks of a clash: a deleted row may keep its name."""
        if self.call is None or self.call.function is None or not _CLASH.search(self.call.function.text):
            return False
        user = user_of(self.call)[1]
        variable = variable_of(user.target) if isinstance(user, ir.Assign) else None
        return all(map(is_tested, variable.uses if variable else [self.call]))


@memoised
def soft_read(repo: Repo, read: Query | Statement) -> SoftRead | None:
    found = _orm_read(repo, read) if isinstance(read, Query) else _raw_read(repo, read)
    return None if found is None or is_one_off(read.node.module.path) else found


def may_lack_mark(read: Query | Statement) -> bool:
    """A test of the text alone, which spares reading the schema for most reads."""
    if isinstance(read, Query):
        is_by_id = any(each.column in ("id", "pk") and each.operator in ("=", "in") for each in read.filters)
        is_remarked = "deleted" in read.node.text.lower()
        is_tally = read.rows == "count" and bool(read.filters) and all(map(_is_since_creation, read.filters))
        return not (is_by_id or is_remarked or is_tally or _wants_deleted(symbol_of(read.node), read.node))
    return not (_BY_ID.search(read.text) or _wants_deleted(read.name or symbol_of(read.node), read.node))


def _is_since_creation(test: Filter) -> bool:
    """A count of what was created in a period is history, which a later deletion does not change."""
    return test.operator not in ("=", "in") and not {"created", "creation"}.isdisjoint(words(test.column))


def _orm_read(repo: Repo, query: Query) -> SoftRead | None:
    if query.kind != "select" or query.row or query.is_resumed or not query.table:
        return None
    if query.has_unread_filters and not _may_test_mark(query):
        return None
    table = table_of(repo, query) if query.library in SQL_BUILDERS else model_of_query(repo, query)
    table = table or _assumed(query.table, query.node)
    mark = soft_delete_column(table) if table and not table.hides_deleted else None
    if not (table and mark) or has_own_manager(repo, table, query):
        return None
    tests_mark = any(mark.attribute in each.text for each in (query.node, *(each.node for each in query.filters)))
    if not tests_mark and (
        query.has_unread_filters or not (query.is_whole or isinstance(query.node.parent, ir.Return))
    ):
        return None
    fixed = table.sql_names(each.column for each in query.filters if each.operator in ("=", "in"))
    return SoftRead(
        query.node,
        symbol_of(query.node),
        table,
        mark,
        frozenset(fixed),
        tests_mark,
        query.table,
        query.rows in ("first", "one", "optional"),
        query.node,
    )


def _may_test_mark(query: Query) -> bool:
    texts = (each.text.lower() for each in (query.node, *(each.node for each in query.filters)))
    return any("delet" in text or "discard" in text for text in texts)


def _raw_read(repo: Repo, statement: Statement) -> SoftRead | None:
    is_select = statement.text.lstrip()[:6].lower() == "select"
    root = statement.root if is_select and statement.is_whole else None
    source = root.sources[0] if root and root.sources else None
    if not (root and source and source.table):
        return None
    table = table_behind(repo, statement, source)
    table = table or (_assumed(source.table, statement.node) if len(root.sources) == 1 else None)
    if table is None or (mark := soft_delete_column(table)) is None:
        return None
    tests_mark = mark.name.lower() in statement.script.lower()  # A comment that names it shows intent.
    fixed = frozenset(table.sql_names(equated_columns(repo, statement, source, frozenset())))
    is_plain = all(each.op == "=" and each.args[1].op != "any" for each in root.conditions)
    if not ((fixed or len(root.sources) == 1) and (tests_mark or is_plain)):
        return None
    name = statement.name or symbol_of(statement.node)
    return SoftRead(
        statement.at(source),
        name,
        table,
        mark,
        fixed,
        tests_mark,
        source.table,
        len(root.sources) == 1 and not root.order,
        statement.query.node if statement.query else None,
    )


def _assumed(name: str, place: Node) -> Table | None:
    """Stands in for a table that no schema describes, in a file that tests a soft-delete mark."""
    mark = _tested_mark(place.module)
    if mark is None:
        return None
    table = Table(name, place)
    table.is_complete = False
    table.add(Column(mark, mark, "", None, False, place))
    return table


def other_reads(repo: Repo, read: SoftRead) -> list[SoftRead]:
    """The table's other reads that are meant for live rows, from a bounded number of files."""
    module = read.node.module
    names = [column.attribute.removesuffix("_id") for name in sorted(read.fixed) if (column := read.table.column(name))]
    paths = _paths_reading(repo, read.spelling, module.language)
    if len(paths) > _MAX_FILES:
        paths = [path for path in paths if all(name in repo.text(path) for name in names)]
    modules = filter(None, map(repo.module, paths if len(paths) <= _MAX_FILES else [module.path]))
    found = (each for other in modules for each in _live_reads(repo, other, read.spelling, read.table.name))
    return [each for each in found if each.node is not read.node]


@memoised
def _live_reads(repo: Repo, module: ir.Module, spelling: str, table: str) -> list[SoftRead]:
    found = (soft_read(repo, each) for each in sql_and_orm_queries(repo, module) if _may_read(each, spelling))
    return [each for each in found if each and each.table.name == table and not may_want_deleted(each)]


@memoised
def _paths_reading(repo: Repo, spelling: str, language: Language) -> list[str]:
    name = re.escape(spelling)
    mention = re.compile(rf"""{name}\b(["']?\)|\s*\.(?:\w+\s*[(<]|objects|query))?""")

    def is_read(text: str, found: re.Match[str]) -> bool:
        before = text[max(found.start() - _NEAR, 0) : found.start()]
        is_whole_word = not (before[-1:].isalnum() or before.endswith("_"))
        return is_whole_word and (bool(found[1]) or before.rstrip(" \t\r\n(\"`'").lower().endswith("from"))

    texts = ((path, repo.text(path)) for path in repo.mentioning(spelling, language))
    return [path for path, text in texts if any(is_read(text, found) for found in mention.finditer(text))]


def _may_read(read: Query | Statement, spelling: str) -> bool:
    return spelling.lower() in ((read.table or "") if isinstance(read, Query) else read.text).lower()


def _wants_deleted(name: str, place: Node) -> bool:
    return not _MEANS_ALL.isdisjoint(words(f"{name} {place.module.path}"))


def may_want_deleted(read: SoftRead) -> bool:
    """Whoever holds a row's key may well mean a deleted row, and a name such as `restore` says so."""
    is_named_so = _wants_deleted(read.name, read.node)
    return is_named_so or read.table.is_unique(read.fixed) is True or not read.fixed.isdisjoint(("id", "pk"))


@cache
def _tested_mark(module: ir.Module) -> str | None:
    found = _TESTED_MARK.search(module.text) if module.holds(b"eleted") else None
    return found[1] if found else None
