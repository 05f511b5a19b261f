"""Streams a log of any size, and keeps only the stretches that show a failure not seen before."""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from bughunt.investigation.logs.lines import COLOUR

BLOCK_BYTES = 64 * 1024
_ALWAYS_KEPT = 8
"""Blocks at the start, so that a log of ordinary size is parsed whole."""
_FIRST_PER_SIGN = 6
_LAST = 4
_REMEMBERED = 20_000
_SIGNS = [
    re.compile(sign + rb"[^\n]{0,80}")
    for sign in (
        rb'File \\?"',
        rb"  at ",
        rb"Error\b",
        rb"Exception\b",
        rb"ERROR:  ",
        rb"FATAL:  ",
        rb"FAIL",
        rb"\nE   ",
        rb"not ok ",
    )
]


class Block(NamedTuple):
    first_line: int
    content: bytes


def blocks_of(stream: IO[bytes], start: bytes) -> Iterator[Block]:
    """Whole lines, unless one is longer than a block, with no colour codes. `start` was read already."""
    line = 1
    while content := start or stream.read(BLOCK_BYTES):
        # A log that was rotated while it was open starts with a hole of NULs.
        start, content = b"", (content + stream.readline(BLOCK_BYTES)).replace(b"\0", b"")
        if b"\n" not in content:
            content = content.replace(b"\r", b"\n")
        yield Block(line, COLOUR.sub(b"", content) if b"\x1b" in content else content)
        line += content.count(b"\n")


class Excerpts:
    """Each sign of failure has a budget of its own, so that a flood of one kind cannot hide another."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.passed_over = 0
        """Blocks that showed something new after the budget was spent."""
        self._seen: list[set[bytes]] = [set() for _ in _SIGNS]
        self._spent: Counter[int] = Counter()
        self._kept: dict[int, Block] = {}
        latest: deque[dict[int, Block]] = deque(maxlen=_LAST)
        previous: dict[int, Block] = {}
        awaits_next: dict[int, Block] = {}
        for index, block in enumerate(blocks):
            awaits_next[index] = block
            signs = self._new_signs(block.content)
            self._spent.update(signs)
            if index < _ALWAYS_KEPT or any(self._spent[sign] <= _FIRST_PER_SIGN for sign in signs):
                awaits_next = self._kept
            else:
                awaits_next = {}
                if signs:
                    self.passed_over += len(latest) == _LAST
                    latest.append(awaits_next)
            awaits_next |= {**previous, index: block}
            previous = {index: block}
        for group in latest:
            self._kept |= group

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Each unbroken stretch, with the number of its first line."""
        for start in sorted(index for index in self._kept if index - 1 not in self._kept):
            end = start
            while end in self._kept:
                end += 1
            content = b"".join(self._kept[index].content for index in range(start, end))
            yield self._kept[start].first_line, content.decode("utf-8-sig", errors="replace")

    def _new_signs(self, content: bytes) -> list[int]:
        new = []
        for index, (sign, seen) in enumerate(zip(_SIGNS, self._seen, strict=True)):
            if found := sign.findall(content):
                shapes = set(b"\0".join(found).translate(None, b"0123456789").split(b"\0"))
                if not shapes <= seen:
                    new.append(index)
                    if len(seen) < _REMEMBERED:
                        seen |= shapes
        return new
