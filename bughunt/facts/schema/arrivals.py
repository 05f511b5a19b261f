"""How a table's rows are inserted, which decides whether their timestamps can tie."""

from __future__ import annotations

import re

from bughunt.concepts.tables.table import Table
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.one_off import is_one_off
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir

_STAMPS = frozenset(
    {
        "created",
        "creation",
        "inserted",
        "received",
        "updated",
        "modified",
        "joined",
        "timestamp",
        "submitted",
        "started",
        "finished",
        "processed",
    }
)
_IN_BULK = Pattern(r"many|bulk|batch|\)\s*select\b")


def is_stamp(table: Table, name: str) -> bool:
    """Whether the column holds the instant of a write, and not just its day."""
    column = table.column(name)
    if column is None or column.type in ("date", "datefield", "dateonly"):
        return False
    return (
        not _STAMPS.isdisjoint(words(name))
        or words(name)[-1:] == ("at",)
        or (column.has_default and "time" in column.type)
    )


@memoised
def arrives_singly(repo: Repo, table: Table, reader: ir.Module) -> bool:
    """Whether the table's rows are inserted or used across files, and nothing is seen to insert several at once."""
    name, model = re.escape(table.name), re.escape(table.model or table.name)
    insert = Pattern(
        rf"""\b{model}\.(?:objects\.)?\w*(?:create|insert)\w*\(|(?-i:[=(]\s*(?:new\s+)?{model}\()"""
        rf"""|insert\w*[\s(]+(?:into\s+|\w+,\s*|\w+=)*["']?(?:{name}|{model})\b"?(?:\s*\([^()]*\)\s*\w+)?"""
    )
    spellings = {table.name, table.model, table.model[:1].lower() + table.model[1:]} - {""}
    languages = {Language.SQL, reader.language}
    paths = {path for word in spellings for language in languages for path in repo.mentioning(word, language)}
    found = [(path, each) for path in paths if not is_one_off(path) for each in insert.regex.findall(repo.text(path))]
    is_in_bulk = any(_IN_BULK.search(re.sub(f"(?i){name}|{model}", "", each)) for _, each in found)
    users = {path for path in paths if not is_one_off(path)} - {reader.path, table.node.module.path}
    is_service = bool(found) and table.node.module.path != reader.path
    return not is_in_bulk and (len(users) > 1 or is_service or any(path != reader.path for path, _ in found))
