"""Fences within fences. Authors nest them as brackets, whereas Markdown ends a block at the first bare fence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bughunt.core.pattern import Pattern

_FENCE = Pattern(r"(?P<margin>[ \t>]*(?:(?:[-*]|\d+\.) +)?)(?P<marker>`{3,}|~{3,})(?P<info>[^`]*)")
_MARKDOWN = ("markdown", "md", "mdx")
_PROSE = (*_MARKDOWN, "text", "txt", "yaml", "")


class _Fence(NamedTuple):
    row: int
    margin: str
    marker: str
    info: str
    is_announced: bool
    """The line of text before it ends in a colon."""

    def closes(self, opener: _Fence) -> bool:
        return not self.info and self.marker.startswith(opener.marker) and len(self.margin) < len(opener.margin) + 4


def untangled(text: str) -> tuple[str, int | None]:
    """The text with longer fences around each quoted document that holds fences of its own.

    With it comes the line from which the fences do not pair up, so that prose cannot be told from what it quotes.
    """
    lines = text.split("\n")
    fences = _fences(lines)
    start = 0
    while (end := _closer(fences, start)) is not None:
        opener, inner = fences[start], fences[start + 1 : end]
        meant = _meant_closer(fences, start) if opener.info.lower() in _PROSE else None
        if meant is not None and meant > end:
            end = meant
            marker = opener.marker[0] * (1 + max(len(each.marker) for each in fences[start : end + 1]))
            lines[opener.row] = opener.margin + marker + opener.info
            lines[fences[end].row] = fences[end].margin + marker
        elif len(inner) % 2 and inner[-1].info:
            return "\n".join(lines), opener.row + 1
        start = end + 1
    return "\n".join(lines), None


def _fences(lines: Sequence[str]) -> list[_Fence]:
    found, previous = [], ""
    for row, line in enumerate(lines):
        if match := _FENCE.fullmatch(line):
            is_announced = previous.rstrip("* ").endswith(":")
            found.append(_Fence(row, match["margin"], match["marker"], match["info"].strip(), is_announced))
        previous = line.strip() or previous
    return found


def _closer(fences: Sequence[_Fence], start: int) -> int | None:
    return next((at for at in range(start + 1, len(fences)) if fences[at].closes(fences[start])), None)


def _meant_closer(fences: Sequence[_Fence], start: int) -> int | None:
    """Past the pairs within. None if they do not pair, or if the author has chosen a longer fence already."""
    opener, is_within = fences[start], False
    for at in range(start + 1, len(fences)):
        fence = fences[at]
        if len(fence.marker) != len(opener.marker) or (is_within and fence.info):
            return None
        if not is_within and fence.closes(opener) and not (fence.is_announced and opener.info.lower() in _MARKDOWN):
            return at
        is_within = not is_within
    return None
