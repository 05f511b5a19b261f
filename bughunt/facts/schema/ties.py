"""Whether many of a table's rows share the values that they are sorted by."""

from __future__ import annotations

import re

from bughunt.concepts.scripts import is_one_off
from bughunt.concepts.tables.table import Column, Table
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir

_FEW_VALUES = Pattern(r"(?<!po)int(?!erval)|bool|enum|decimal|numeric|^date(field|only)?$")
_INSTANTS = frozenset({"at", "on", "ts", "ms", "time", "timestamp", "created", "creation", "updated", "modified"})
_SEQUENCES = frozenset({"id", "position", "index", "order", "ordering", "number", "seq", "sequence", "version"})
_CREATION = frozenset({"created", "creation", "inserted", "updated", "modified"})


def ties_routinely(repo: Repo, table: Table, names: list[str], reader: ir.Module) -> bool:
    """A name in brackets is a column chosen at run time, which by default is mostly the time of creation."""
    columns = [table.column(name) for name in names]
    others = [name for name, column in zip(names, columns, strict=True) if not (column and _has_few_values(column))]
    if not others:
        return True
    name = others[0]
    is_stamped = name.startswith("[") or (table.column(name) is not None and not _CREATION.isdisjoint(words(name)))
    return len(others) == 1 and is_stamped and _arrives_in_bulk(repo, table, reader.language)


def _has_few_values(column: Column) -> bool:
    """A number, a flag, or a date that people choose. Code keeps a position or a version distinct by itself."""
    parts = words(column.attribute)
    if not _INSTANTS.isdisjoint(parts) or parts[-1] in _SEQUENCES:
        return False
    return bool(_FEW_VALUES.search(column.type)) or (parts[-1] == "date" and not column.has_default)


@memoised
def _arrives_in_bulk(repo: Repo, table: Table, language: Language) -> bool:
    """Whether one statement inserts several rows. Python's ORMs still stamp each object by itself."""
    spellings = sorted({table.name, table.model, table.model[:1].lower() + table.model[1:]} - {""})
    name = "|".join(map(re.escape, spellings))
    insert = Pattern(
        rf"""\b(?:{name})\.(?:createMany\w*|bulkCreate)\(|insert\s+into\s+"?(?:{name})"?\s*\([^()]*\)\s*select\b"""
    )
    paths = {path for word in spellings for each in (Language.SQL, language) for path in repo.mentioning(word, each)}
    return any(insert.search(repo.text(path)) for path in sorted(paths) if not is_one_off(path))
