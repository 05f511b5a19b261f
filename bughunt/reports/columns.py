"""Columns in the unit that a format counts in. Findings count code points."""

from functools import lru_cache

from bughunt.engine.results import Location
from bughunt.snapshots.snapshot import Snapshot

UTF_8_BYTES = "utf-8"
UTF_16_UNITS = "utf-16-le"


def columns_in(unit: str, place: Location, head: Snapshot) -> tuple[int, int]:
    lines = _lines(head, place.path)

    def converted(line: int, column: int) -> int:
        before = lines[line - 1][: column - 1] if line <= len(lines) else " " * (column - 1)
        return len(before.encode(unit)) // len(" ".encode(unit)) + 1

    return converted(place.line, place.column), converted(place.end_line, place.end_column)


@lru_cache(maxsize=16)
def _lines(head: Snapshot, path: str) -> list[str]:
    """Empty for a place that only the base has."""
    return head.text(path).split("\n") if path in head.files else []
