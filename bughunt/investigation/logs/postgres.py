"""Errors as the PostgreSQL server and psql write them. A driver's own come with a stack, and are read there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from bughunt.investigation.failures import Failure, Frame
from bughunt.investigation.logs.lines import Line

ERROR = "PostgreSQL error"
STATEMENT = "STATEMENT: "
_ERROR = re.compile(r"(?:psql:(.+?):(\d+): |^|\s)(?:ERROR|FATAL|PANIC):( +)(?:[0-9A-Z]{5}: )?(.+)")
_FIELD = re.compile(r"(?:^|\s)(DETAIL|HINT|CONTEXT|STATEMENT|QUERY|LOCATION|LINE \d+): +(.*)")
_POSITION = re.compile(r" at character \d+$")
_LONGEST_ENTRY = 40


def postgres_failures(lines: Sequence[Line]) -> Iterator[Failure]:
    for index, line in enumerate(lines):
        if error := _ERROR.search(line.text):
            details = _details(line, lines[index + 1 : index + _LONGEST_ENTRY])
            # Many programs write `ERROR: `. PostgreSQL puts two spaces after it.
            if len(error[3]) == 2 or error[1] or details:
                frames = (Frame(error[1], int(error[2]), log_line=line.number),) if error[1] else ()
                yield Failure(ERROR, _POSITION.sub("", error[4]), line.number, frames, details=details)


def _details(error: Line, below: Sequence[Line]) -> tuple[str, ...]:
    details: list[str] = []
    for line in below:
        if field := _FIELD.search(line.text):
            details.append(f"{field[1]}: {field[2]}")
        elif details and line.indent > error.indent and not _ERROR.search(line.text):
            details[-1] += "" if line.text == "^" else f" {line.text}"
        else:
            break
    return tuple(details)
