"""Applies hunks to text in memory, or rebuilds what they show of a file that is not at hand."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from unidiff.patch import Hunk, Line

from bughunt.core.errors import CouldNotCheck

_LAST_LINE = 1_000_000
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_BRACKET = r"""(?s)\"\"\".*?\"\"\"|'''.*?'''|`[^`]*`|"[^"\n]*"|'[^'\n]*'|(?:#|//) [^\n]*|/\*.*?\*/|([][(){}])"""


class Applied(NamedTuple):
    """Compares by how sure the fit is: at the very lines that the hunks name, then by the lines matched."""

    is_exact: bool
    lines_matched: int
    text: str


def applied(text: str, series: Sequence[Sequence[Hunk]], *, backwards: bool) -> Applied | None:
    """None if a hunk fits nowhere. Trailing white space, which mail and editors strip, is ignored."""
    lines = text.removesuffix("\n").split("\n") if text else []
    is_exact, matched = True, 0
    for hunks in reversed(series) if backwards else series:
        bare = [line.rstrip() for line in lines]
        result: list[str] = []
        done = drift = 0
        for hunk in hunks:
            before, after = _texts(list(hunk.source_lines())), _texts(list(hunk.target_lines()))
            before, after = (after, before) if backwards else (before, after)
            stated = (hunk.target_start if backwards else hunk.source_start) - bool(before)
            start = _nearest(bare, [line.rstrip() for line in before], done, stated + drift)
            if start is None:
                return None
            result += lines[done:start] + after
            done, drift, matched = start + len(before), start - stated, matched + len(before)
            is_exact = is_exact and not drift
        lines = result + lines[done:]
    return Applied(is_exact and matched > 0, matched, "".join(f"{line}\n" for line in lines))


def _texts(lines: list[Line]) -> list[str]:
    return [line.value.removesuffix("\n").removeprefix("\ufeff") for line in lines]


def _nearest(lines: list[str], wanted: list[str], first: int, expected: int) -> int | None:
    size = len(wanted)
    if first <= expected <= len(lines) and lines[expected : expected + size] == wanted:
        return expected
    starts = range(first, len(lines) - size + 1) if wanted else ()
    fits = [start for start in starts if lines[start] == wanted[0] and lines[start : start + size] == wanted]
    return min(fits, key=lambda start: abs(start - expected), default=None)


class _Cell:
    """A line that base and head may share. Its text is None until a hunk shows it."""

    def __init__(self, text: str | None = None) -> None:
        self.text = text


def fragments(series: Sequence[Sequence[Hunk]]) -> tuple[str, str]:
    """The file before and after, blank where no hunk shows it, so that line numbers hold."""
    length = sum(max((hunk.source_start + hunk.source_length for hunk in hunks), default=0) for hunks in series) + 1
    if length > _LAST_LINE:
        raise CouldNotCheck(f"the patch has a hunk past line {_LAST_LINE:,} of a file that is not here.")
    base = [_Cell() for _ in range(length)]
    head = list(base)
    for hunks in series:
        for hunk in reversed(hunks):
            start = max(0, hunk.source_start - bool(hunk.source_length))
            if start and head[start - 1].text is None and hunk.section_header.rstrip().endswith((":", "{")):
                head[start - 1].text = hunk.section_header.rstrip()  # git names the enclosing definition.
            old, new = iter(head[start : start + hunk.source_length]), []
            for line in (line for line in hunk if line.is_added or line.is_removed or line.is_context):
                cell = _Cell() if line.is_added else next(old, _Cell())
                cell.text = line.value.removesuffix("\n")
                new += [] if line.is_removed else [cell]
            head[start : start + hunk.source_length] = new
    return _joined(base), _joined(head)


def _joined(cells: list[_Cell]) -> str:
    text = "\n".join("\0" if cell.text is None else cell.text for cell in cells)
    return "".join(map(_balanced, text.split("\0")))


def _balanced(run: str) -> str:
    """Blanks brackets that close unseen code, and closes those left open, so that the parser can read the run."""
    expected: list[str] = []

    def kept(token: re.Match[str]) -> str:
        if token[1] in _CLOSERS:
            expected.append(_CLOSERS[token[1]])
        elif token[1]:
            return expected.pop() if expected[-1:] == [token[1]] else " "
        return token[0]

    return re.sub(_BRACKET, kept, run) + "".join(reversed(expected)) if len(run) > 1 else run
