"""How a table's rows are inserted, which decides whether their timestamps can tie."""

from __future__ import annotations

import re

from bughunt.concepts.scripts import is_one_off
from bughunt.concepts.tables.table import Table
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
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
def arrives_singly(repo: Repo, table: Table, reader: ir.Module, spelled: str) -> bool:
    """Whether other files insert or use the table's rows, and nothing is seen to insert several at once.

    `spelled` is the reader's name for the table, which stands in for a model that the schema does not know.
    """
    label = table.model or spelled
    name, model = re.escape(table.name), re.escape(label or table.name)
    insert = Pattern(
        rf"""\b{model}\.(?:objects\.)?\w*(?:create|insert)\w*\(|(?-i:[=(]\s*(?:new\s+)?{model}\()"""
        rf"""|insert\w*[\s(]+(?:into\s+|\w+,\s*|\w+=)*["']?(?:{name}|{model})\b"?(?:\s*\([^()]*\)\s*\w+)?"""
    )
    spellings = {table.name, label, label[:1].lower() + label[1:]} - {""}
    languages = {Language.SQL, reader.language}
    paths = {path for word in spellings for language in languages for path in repo.mentioning(word, language)}
    found = [(path, each) for path in paths if not is_one_off(path) for each in insert.regex.findall(repo.text(path))]
    is_in_bulk = any(_IN_BULK.search(re.sub(f"(?i){name}|{model}", "", each)) for _, each in found)
    users = {path for path in paths if not is_one_off(path)} - {reader.path, table.node.module.path}
    return not is_in_bulk and (len(users) > 1 or any(path != reader.path for path, _ in found))
