"""TAP, which `node --test` writes when its output is not a terminal."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from bughunt.investigation.failures import Failure
from bughunt.investigation.logs.lines import Line
from bughunt.investigation.logs.node_stacks import frame_of

_NOT_OK = re.compile(r"not ok \d+ (?:- )?(.+)")
_FIELD = re.compile(r"(\w+): (.*)")
_LONGEST_BLOCK = 300


def tap_failures(lines: Sequence[Line]) -> Iterator[Failure]:
    for index, line in enumerate(lines):
        heading = _NOT_OK.fullmatch(line.text)
        if heading is None or "# TODO" in line.text:
            continue
        block = _block(lines[index + 1 : index + _LONGEST_BLOCK])
        fields: dict[str, str] = {}
        for position, each in enumerate(block):
            if field := _FIELD.fullmatch(each.text):
                is_folded = field[2] in ("|-", "|", ">-") and position + 1 < len(block)
                fields.setdefault(field[1], block[position + 1].text if is_folded else _unquoted(field[2]))
        if fields.get("failureType") != "subtestsFailed":
            frames = (frame_of(f"at {each.text}", each.number) for each in block if not _FIELD.fullmatch(each.text))
            yield Failure(
                fields.get("name", ""),
                fields.get("error", ""),
                line.number,
                tuple(filter(None, frames)),
                runner="node",
                test_file=fields.get("location", "").rsplit(":", 2)[0],
                test=(heading[1],),
            )


def _block(below: Sequence[Line]) -> Sequence[Line]:
    if not below or below[0].text != "---":
        return ()
    return below[1 : next((index for index, line in enumerate(below) if line.text == "..."), len(below))]


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"`" else value
