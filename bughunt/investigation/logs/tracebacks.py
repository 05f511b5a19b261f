"""Python tracebacks, chained and grouped, and the unittest or pytest heading above one."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from bughunt.investigation.failures import Failure, Frame
from bughunt.investigation.logs.lines import Line

CHAINED = ("The above exception was the direct cause", "During handling of the above exception")
RAISED = re.compile(r"((?:[\w<>]+\.)*_?[A-Z](?=\w*[a-z])\w*|(?:\w+\.)+(?:\w*error|timeout))(?::\s*(.*))?")
_START = "Traceback (most recent call last)"
_FRAME = re.compile(r'File ["“](.+?)["”], line (\d+)(?:, in (.+))?')
_GUTTER = re.compile(r"[|+](?: |$)")
_MEMBER = re.compile(r"(?:\+-)?\+-+(?: (\d+|\.\.\.) -+)?")
_NAMED_AS_ERROR = re.compile(r"Error|Exception|Exit|Interrupt|DoesNotExist")
_UNITTEST = re.compile(r"(?:FAIL|ERROR): (\w+) \(([\w.]+)\).*")
_DETAIL = re.compile(r"(?:DETAIL|HINT|CONTEXT|LINE \d+): .*")
_LONGEST_CHAIN = 20


def tracebacks(lines: Sequence[Line]) -> list[Failure]:
    reader = _Reader()
    for line in lines:
        reader.read(line)
    return reader.failures


def caused_by(failure: Failure, cause: Failure) -> Failure:
    """The chain is kept flat, and a test's name moves to the error that ended the test."""
    causes = (replace(cause, causes=(), test=()), *cause.causes)[-_LONGEST_CHAIN:]
    return replace(failure, causes=causes, runner=cause.runner, test=cause.test)


class _Reader:
    def __init__(self) -> None:
        self.failures: list[Failure] = []
        self._frames: list[Frame] = []
        self._frame_indent = 0
        self._test: tuple[str, ...] = ()
        self._is_chained = self._in_group = self._awaits_member = self._just_raised = False

    def read(self, line: Line) -> None:
        text, indent = line.text, line.indent
        if member := _MEMBER.fullmatch(text):
            self._awaits_member = member[1] is not None
            return
        self._in_group = bool(gutter := _GUTTER.match(text)) and (self._in_group or "Group Traceback" in text)
        if gutter and self._in_group:
            indent, text = len(text[2:]) - len(text[2:].lstrip()), text[2:].strip()
        just_raised, self._just_raised = self._just_raised, False
        if heading := _UNITTEST.fullmatch(text):
            self._test = (*heading[2].removesuffix(f".{heading[1]}").split("."), heading[1])
        elif text.startswith(CHAINED):
            self._is_chained = just_raised or bool(self.failures)
        elif _START in text:
            self._frames = []
        elif frame := _FRAME.match(text):
            self._frames.append(Frame(frame[1], int(frame[2]), frame[3] or "", "", line.number))
            self._frame_indent = indent
        elif just_raised and _DETAIL.fullmatch(text):
            self.failures[-1] = replace(self.failures[-1], details=(*self.failures[-1].details, text))
            self._just_raised = True
        elif self._frames or (self._awaits_member and self._in_group):
            raised = RAISED.fullmatch(text)
            is_outdented = not self._frames or indent < self._frame_indent
            if raised and (is_outdented or "." in raised[1] or _NAMED_AS_ERROR.search(raised[1])):
                self._add(Failure(raised[1], raised[2] or "", line.number, tuple(reversed(self._frames))))
            elif self._frames and not is_outdented and not self._frames[-1].code and text.strip("^~ "):
                self._frames[-1] = replace(self._frames[-1], code=text)

    def _add(self, failure: Failure) -> None:
        if self._test:
            failure = replace(failure, runner="unittest", test=self._test)
        if self._in_group and self.failures and (self._awaits_member or self._is_member_chained()):
            group = self.failures.pop()
            failure = replace(group, causes=(*group.causes, failure)[:_LONGEST_CHAIN])
        elif self._is_chained:
            failure = caused_by(failure, self.failures.pop())
        self.failures.append(failure)
        self._frames, self._test = [], ()
        self._is_chained = self._awaits_member = False
        self._just_raised = True

    def _is_member_chained(self) -> bool:
        return self._is_chained and "Group" in self.failures[-1].error
