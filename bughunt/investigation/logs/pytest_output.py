"""pytest's failure sections, in any `--tb` style, and its short summary."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bughunt.investigation.failures import Failure, Frame
from bughunt.investigation.logs.lines import Line
from bughunt.investigation.logs.tracebacks import CHAINED, RAISED, caused_by, tracebacks

_HEADING = re.compile(r"_+ (?:ERROR at \w+ of )?(?!_ )(\S.*?) _+")
_END = re.compile(r"={3,}.*|-{3,} (?:Captured|generated|coverage).*")
_PLACE = re.compile(r"((?:[A-Za-z]:)?[^\s:]+\.py):(\d+):(?: in (\S+)| ([\w.]+))?")
_DEFINITION = re.compile(r"(?:async )?def (\w+)")
_SUMMARY = re.compile(r"(?:FAILED|ERROR) (\S+\.py)::([^\s\[]+(?:\[.*?\])?)(?: - (.*))?")
_COLLECTING = "ERROR collecting "


def pytest_failures(lines: Sequence[Line]) -> list[Failure]:
    summaries = [_summarised(line, match) for line in lines if (match := _SUMMARY.fullmatch(line.text))]
    unclaimed: dict[str, list[Failure]] = {}
    for each in summaries:
        unclaimed.setdefault(".".join(each.test), []).append(each)
    found = []
    for name, body in _sections(lines):
        if failure := section_failure(body):
            if unclaimed.get(name):
                summary = unclaimed[name].pop(0)
                failure = replace(failure, test_file=summary.test_file, test=summary.test)
            elif not name.startswith(_COLLECTING):
                test = names_of(name, ".")
                files = (frame.file for frame in failure.frames if frame.function == test[-1].partition("[")[0])
                failure = replace(failure, test_file=next(files, ""), test=test)
            found.append(replace(failure, runner="pytest"))
    return found + [each for rest in unclaimed.values() for each in rest]


def names_of(test: str, separator: str) -> tuple[str, ...]:
    path, bracket, parameters = test.partition("[")
    *suites, name = path.split(separator)
    return (*suites, name + bracket + parameters)


def _summarised(line: Line, match: re.Match[str]) -> Failure:
    error, message = _error_of(match[3] or "")
    return Failure(error, message, line.number, runner="pytest", test_file=match[1], test=names_of(match[2], "::"))


def _error_of(text: str) -> tuple[str, str]:
    if text.startswith("assert "):
        return "AssertionError", text
    raised = RAISED.fullmatch(text)
    return (raised[1], raised[2] or "") if raised else ("", "" if text.endswith("...") else text)


def _sections(lines: Sequence[Line]) -> Iterator[tuple[str, Sequence[Line]]]:
    name, start = "", 0
    for index, line in enumerate(lines):
        heading = _HEADING.fullmatch(line.text) if line.text.strip("_ ") else None
        if heading or _END.fullmatch(line.text):
            if name:
                yield name, lines[start:index]
            name, start = heading[1] if heading else "", index + 1
    if name:
        yield name, lines[start:]


def section_failure(body: Sequence[Line]) -> Failure | None:
    cuts = [index for index, line in enumerate(body) if line.text.startswith(CHAINED)]
    failure = None
    for start, end in zip([0, *cuts], [*cuts, len(body)], strict=True):
        if link := _link(body[start:end]):
            failure = caused_by(link, failure) if failure else link
    return failure or next(reversed(tracebacks(body)), None)


def _link(lines: Sequence[Line]) -> Failure | None:
    """The long style prints a frame's source before its place, and the short style after."""
    frames: list[Frame] = []
    explanation: list[Line] = []
    function = code = named = ""
    awaits_code = False
    for line in lines:
        text = line.text
        if text.startswith("E "):
            explanation.append(line._replace(text=text[1:].strip()))
        elif place := _PLACE.fullmatch(text):
            frames.append(Frame(place[1], int(place[2]), place[3] or function, code, line.number))
            function, code, named, awaits_code = "", "", place[4] or "", bool(place[3])
            continue
        elif awaits_code:
            frames[-1] = replace(frames[-1], code=text)
        elif text.startswith("> "):
            code = text[1:].strip()
        elif not function and (definition := _DEFINITION.match(text)):
            function = definition[1]
        awaits_code = False
    if not explanation:
        return None
    first = next((line for line in explanation if _error_of(line.text)[0]), explanation[0])
    error, message = _error_of(first.text)
    details = tuple(line.text for line in explanation if line is not first)[:3]
    return Failure(error or named, message, first.number, tuple(reversed(frames)), details=details)
