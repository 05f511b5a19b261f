"""Columns in the unit that a format counts in. Findings count code points."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from bughunt.engine.results import Location
from bughunt.snapshots.snapshot import Snapshot

if TYPE_CHECKING:
    from bughunt.fixes.edits import LineEdit

UTF_8_BYTES = "utf-8"
UTF_16_UNITS = "utf-16-le"


def columns_in(unit: str, place: Location, head: Snapshot) -> tuple[int, int]:
    lines = _lines(head, place.path)

    def converted(line: int, column: int) -> int:
        before = lines[line - 1][: column - 1] if line <= len(lines) else " " * (column - 1)
        return len(before.encode(unit)) // len(" ".encode(unit)) + 1

    return converted(place.line, place.column), converted(place.end_line, place.end_column)


def replaced_span(edit: LineEdit, unit: str, head: Snapshot) -> tuple[tuple[int, int], tuple[int, int]]:
    """The line and column of each end. A file with no last line end has no line after its last."""
    lines = _lines(head, edit.path)
    if edit.end_line <= len(lines):
        return (edit.line, 1), (edit.end_line, 1)
    whole = Location(edit.path, edit.line, 1, len(lines), len(lines[-1]) + 1)
    return (edit.line, 1), (len(lines), columns_in(unit, whole, head)[1])


@lru_cache(maxsize=16)
def _lines(head: Snapshot, path: str) -> list[str]:
    """Empty for a place that only the base has."""
    return head.text(path).split("\n") if path in head.files else []
