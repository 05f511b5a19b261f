"""Reads one log from start to end, once, for its failures and its secrets."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import IO, NamedTuple

from bughunt.core.errors import Unreadable
from bughunt.investigation.failures import Failure
from bughunt.investigation.logs.excerpts import BLOCK_BYTES, Block, Excerpts, blocks_of
from bughunt.investigation.logs.junit import JUnitReport, is_junit
from bughunt.investigation.logs.lines import plain_lines
from bughunt.investigation.logs.text import failures_in
from bughunt.investigation.secrets import Secrets

_MOST_FAILURES = 500
_STRAY_NULS = 3


class Log(NamedTuple):
    name: str
    failures: list[Failure]
    """Each distinct one, in order."""
    is_partial: bool = False
    """Whether it holds more distinct failures than were read."""


def read_log(name: str, stream: IO[bytes], secrets: Secrets, start: bytes = b"", *, is_output: bool = False) -> Log:
    """Raises Unreadable, except for a command's output, which is read as text whatever it holds.

    `start` is what has been taken from the stream already.
    """
    start = start or stream.read(BLOCK_BYTES)
    if not is_output and start.lstrip(b"\0")[:512].count(0) > _STRAY_NULS:
        raise Unreadable("binary, or text that is not UTF-8")

    def searched() -> Iterator[Block]:
        for block in blocks_of(stream, start):
            secrets.search(name, *block)
            yield block

    rest = searched()
    first = next(rest, Block(1, b""))
    if not is_output and is_junit(first.content):
        report = JUnitReport(chain([first], rest))
        failures, passed_over = report.failures, report.passed_over
    else:
        excerpts = Excerpts(chain([first], rest))
        failures = [each for line, text in excerpts for each in failures_in(plain_lines(text, line))]
        passed_over = excerpts.passed_over
    distinct: dict[object, Failure] = {}
    for failure in failures:
        distinct.setdefault(failure.identity, failure)
    # Those that say where they happened are kept first.
    kept = sorted(distinct.values(), key=lambda failure: not (failure.frames or failure.test))[:_MOST_FAILURES]
    return Log(name, sorted(kept, key=lambda each: each.log_line), passed_over > 0 or len(kept) < len(distinct))
