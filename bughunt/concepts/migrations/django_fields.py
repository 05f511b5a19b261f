"""The column behind a field that a Django operation only names, read from the text of the app's migrations."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.concepts.migrations.folders import home_of, positions_in, series_in
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax.ir import Node

_OPERATION = Pattern(r"\b(CreateModel|RenameModel|AddField|AlterField|RenameField)\(", re.NOFLAG)
_QUOTED = Pattern(r"""["'](\w+)["']""")
_FIELD = Pattern(r"""["'](\w+)["'],\s*(?:field=)?([\w.]+)\(""")
_OWN_COLUMN = Pattern(r"""\bdb_column=["']([^"']+)""")
_LINKS = ("ForeignKey", "OneToOneField")


def column_of(repo: Repo, operation: Node, model: str, field: str) -> tuple[str, bool]:
    """The column as of the operation, and whether `db_column` pins it, so that it stays when the field is renamed."""
    model, known_as = model.lower(), field
    for kind, text in _operations_before(repo, operation):
        if known_as not in text and kind != "RenameModel":
            continue
        owner, first, second, *_ = [*_QUOTED.regex.findall(text), "", "", ""]
        if kind == "RenameModel":
            model = owner.lower() if first.lower() == model else model
        elif owner.lower() != model:
            continue
        elif kind == "RenameField":
            known_as = first if second == known_as else known_as
        elif declared := _fields_in(text).get(known_as):
            own = _OWN_COLUMN.search(declared[1])
            return own[1] if own else field + "_id" * declared[0].endswith(_LINKS), bool(own)
    return field, False


def _fields_in(text: str) -> dict[str, tuple[str, str]]:
    """Each field's class and arguments."""
    parts = _FIELD.regex.split(text)[1:]
    return dict(zip(parts[::3], zip(parts[1::3], parts[2::3], strict=True), strict=True))


def _operations_before(repo: Repo, operation: Node) -> Iterator[tuple[str, str]]:
    """The kind and text of each, the latest first."""
    module, home = operation.module, home_of(operation.module.path)
    earlier = series_in(repo, home)[: positions_in(repo, home).get(module.path, 0)]
    for path in (module.path, *reversed(earlier)):
        for start, kind, text in reversed(_operations_in(repo, path)):
            if path != module.path or start < operation.start or (kind == "CreateModel" and start < operation.end):
                yield kind, text


@memoised
def _operations_in(repo: Repo, path: str) -> list[tuple[int, str, str]]:
    """With the offset, in bytes, at which each one's arguments start."""
    head, *parts = _OPERATION.regex.split(repo.text(path))
    offset, operations = len(head.encode()), []
    for kind, text in zip(parts[::2], parts[1::2], strict=True):
        offset += len(kind) + 1
        operations.append((offset, kind, text))
        offset += len(text.encode())
    return operations
