"""Node stacks with their causes, alone or under a heading of Jest, Vitest, Mocha or `node --test`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from bughunt.investigation.failures import Failure, Frame
from bughunt.investigation.logs.lines import Line

THROWN = re.compile(r"(?<![\w.])((?:[A-Z][\w.]*)?(?:Error|Exception)|error)(?: \[\w+\])?(?::\s*(.*)|$)")
_FRAME = re.compile(r"(?:at|\u276f) (?:async )?(?:(.*?) \((.+):(\d+):\d+\)|(?:(\S+) )??(\S+):(\d+):\d+)(?: \{|,)?")
_WITHIN_STACK = re.compile(r"at .*|\.\.\. \d+ lines? matching.*|>? ?\d* ?\|.*")
_CAUSE = re.compile(r"\[cause\]:|Caused by:|Cause:|\[errors\]:")
_JEST_FILE = re.compile(r"FAIL +(?:\S+ +)??(\S+\.[cm]?[jt]sx?)(?: \(.*\))?")
_JEST = re.compile(r"● (?!Console$| )(.+)")
_VITEST = re.compile(r"FAIL +(?:\S+ +)??(\S+\.[cm]?[jt]sx?)(?: > (.+)| \[ .*)")
_NODE_TEST = re.compile(r"✖ (.+) \([\d.]+m?s\)")
_MOCHA = re.compile(r"\d+\) (.+)")
_DETAIL = re.compile(r"(?:Expected|Received)[\w ]*: .*|(?:code|detail|constraint): '.*")
_LOOK_BACK = 80


def frame_of(text: str, log_line: int) -> Frame | None:
    match = _FRAME.fullmatch(text)
    if match is None:
        return None
    function = (match[1] or match[4] or "").partition(" [as ")[0].removeprefix("new ").rpartition(".")[2]
    return Frame(match[2] or match[5], int(match[3] or match[6]), function.replace("<anonymous>", ""), "", log_line)


def node_failures(lines: Sequence[Line]) -> list[Failure]:
    reader = _Reader()
    for line in lines:
        reader.read(line)
    reader.close_stack()
    reader.close_heading()
    return reader.failures


class _Reader:
    def __init__(self) -> None:
        self.failures: list[Failure] = []
        self._above: list[Line] = []
        self._frames: list[Frame] = []
        self._heading: Failure | None = None
        self._jest_file = ""

    def read(self, line: Line) -> None:
        if frame := frame_of(line.text, line.number):
            self._frames.append(frame)
            return
        if self._frames and _WITHIN_STACK.fullmatch(line.text):
            return
        self.close_stack()
        if heading := self._heading_of(line):
            self.close_heading()
            self._heading, self._above = heading, []
        elif not self._above and not self._heading and self.failures and _DETAIL.fullmatch(line.text):
            self.failures[-1] = replace(self.failures[-1], details=(*self.failures[-1].details, line.text.rstrip(",")))
        else:
            self._above.append(line)

    def _heading_of(self, line: Line) -> Failure | None:
        def heading(runner: str, file: str, test: Sequence[str]) -> Failure:
            return Failure("", "", line.number, runner=runner, test_file=file.removeprefix("./"), test=tuple(test))

        if match := _VITEST.fullmatch(line.text):
            return heading("vitest", match[1], match[2].split(" > ") if match[2] else ())
        if match := _JEST_FILE.fullmatch(line.text):
            self._jest_file = match[1]
        elif match := _JEST.fullmatch(line.text):
            names = () if match[1] == "Test suite failed to run" else match[1].split(" \u203a ")
            return heading("jest", self._jest_file, names)
        elif match := _NODE_TEST.fullmatch(line.text):
            return heading("node", "", [match[1]])
        elif line.indent and (match := _MOCHA.fullmatch(line.text)):
            return heading("mocha", "", [match[1]])
        return None

    def close_heading(self) -> None:
        """A test that timed out has an error and no stack."""
        if self._heading and self._above and (self._heading.runner == "jest" or THROWN.match(self._above[0].text)):
            self._add()
        self._heading = None

    def close_stack(self) -> None:
        if self._frames and self._above:
            self._add()
        self._frames = []

    def _add(self) -> None:
        heading, above = self._heading, self._above
        if heading and heading.runner == "mocha":
            heading, above = _with_mocha_title(heading, above)
        prose = [line for line in above[-_LOOK_BACK:] if not _WITHIN_STACK.fullmatch(line.text)] or above
        nearest = (line for line in reversed(prose) if THROWN.search(line.text))
        first = above[0] if heading else next(nearest, prose[-1])
        thrown = THROWN.match(first.text) if heading else THROWN.search(first.text)
        error, message = (thrown[1], thrown[2] or "") if thrown else ("", first.text.lstrip("● "))
        details = tuple(line.text for line in above if _DETAIL.fullmatch(line.text))[:3] if heading else ()
        failure = replace(
            heading or Failure("", "", 0),
            error=error,
            message=message,
            log_line=first.number,
            frames=tuple(self._frames),
            details=details,
        )
        if not heading and self.failures and any(_CAUSE.match(line.text) for line in above[: above.index(first) + 1]):
            outer = self.failures.pop()
            failure = replace(outer, causes=(*outer.causes, failure))
        self.failures.append(failure)
        self._heading, self._above = None, []


def _with_mocha_title(heading: Failure, above: list[Line]) -> tuple[Failure | None, list[Line]]:
    """The title runs over one line for each suite and ends in a colon. Any other numbered line is no heading."""
    names = [*heading.test, *(line.text for line in above[:8])]
    size = next((count for count, name in enumerate(names[: len(above)]) if name.endswith(":")), None)
    if size is None:
        return None, above
    return replace(heading, test=(*names[:size], names[size][:-1])), above[size:]
