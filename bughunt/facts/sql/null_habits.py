"""Whether a nullable column really holds NULLs. Old schemas allow NULL in many columns that are always filled."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from bughunt.concepts.tables.table import Column, Table
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.sql.definitions import texts_naming
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import MIGRATION_PATH, Language

_ADDED_LATER = Pattern(r"\s*alter\s+table\b")
_BACKFILL = Pattern(r"\bupdate\s+\w+(\s+\w+){0,2}\s+set\b")
_HELPER_CALL_LENGTH = 1500
_HABIT = 5
_STATES = frozenset({"status", "state", "stage", "completed", "finished", "done", "published", "method"})


@memoised
def holds_nulls(repo: Repo, table: Table, column: Column, language: Language) -> bool:
    """True for a nullable column with no default, unless every insert that the repository shows fills it.

    A foreign key is judged instead by how the repository joins on it.
    """
    if not column.is_nullable or column.has_default:
        return False
    if table.model:
        return True
    is_key = any(column.name in key.columns for key in table.foreign_keys)
    declaration = column.node.statement
    if not is_key and _ADDED_LATER.match(declaration.text) and not _BACKFILL.search(declaration.module.text):
        return True
    texts = [text for path, text in texts_naming(repo, table.name, language).items() if not MIGRATION_PATH.search(path)]
    if is_key:
        return not _is_mostly_inner_joined(texts, _qualified(texts, table.name, column.name))
    inserts = [insert for text in texts for insert in _inserts(text, table.name)]
    return not inserts or not all(map(Pattern(rf"\b{re.escape(column.name)}\b").search, inserts))


def tells_state(columns: Iterable[str]) -> bool:
    """Whether a filter on these picks rows at some stage of their life, which may well imply that a value is set."""
    return any(not _STATES.isdisjoint(words(column)) for column in columns)


def _qualified(texts: list[str], table: str, column: str) -> str:
    """A pattern for the column under its table's name, or under any alias that the table is given."""
    aliased = Pattern(rf"\b{re.escape(table)}\s+(?:as\s+)?(\w+)")
    aliases = sorted({re.escape(table), *(alias for text in texts for alias in aliased.regex.findall(text))})
    return rf"\b(?:{'|'.join(aliases)})\.{re.escape(column)}\b"


def _is_mostly_inner_joined(texts: list[str], qualified: str) -> bool:
    join = Pattern(rf"(left\s+(?:outer\s+)?)?join\s[^()=]{{1,80}}\bon\b[\s(]*(?:[\w.]+\s*=\s*)?{qualified}")
    outer = [bool(side) for text in texts for side in join.regex.findall(text)]
    return outer.count(False) >= max(_HABIT, 2 * outer.count(True))


def _inserts(text: str, table: str) -> Iterator[str]:
    """Each INSERT's column list, and the text after each call such as `insert_row("table", …)`."""
    name = re.escape(table)
    yield from re.findall(rf"(?i)\binsert\s+into\s+\"?{name}\"?\s*(?:as\s+\w+\s*)?\(([^()]*)\)", text)
    for call in re.finditer(rf"(?i)(?:insert|upsert)\w*\([^()]{{0,80}}?[\"']{name}[\"']", text):
        yield text[call.end() : call.end() + _HELPER_CALL_LENGTH]
