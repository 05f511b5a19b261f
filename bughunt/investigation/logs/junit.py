"""JUnit XML, streamed: only the text of failures is kept."""

from __future__ import annotations

import re
from collections.abc import Iterable
from xml.parsers import expat

from msgspec.structs import replace

from bughunt.core.errors import Unreadable
from bughunt.investigation.failures import Failure
from bughunt.investigation.logs.excerpts import Block
from bughunt.investigation.logs.lines import plain_lines
from bughunt.investigation.logs.pytest_output import section_failure
from bughunt.investigation.logs.text import failures_in

_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=(?:<\?xml[^>]*>\s*)?(?:<!(?:[^<]|<!)*)?<test(?:suite|case))")
_FAILED = frozenset({"failure", "error", "flakyFailure", "flakyError"})
_MOST_FAILURES = 500
_MOST_PIECES = 4000


def is_junit(start: bytes) -> bool:
    return bool(_START.match(start))


class JUnitReport:
    def __init__(self, blocks: Iterable[Block]) -> None:
        """Raises Unreadable."""
        self.failures: list[Failure] = []
        self.passed_over = 0
        self._case: dict[str, str] = {}
        self._failure: dict[str, str] = {}
        self._pieces: list[str] = []
        self._line = self._skipped_lines = 0
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._open, self._close
        parser.EntityDeclHandler = _refuse
        try:
            for index, (_, content) in enumerate(blocks):
                if index == 0 and (padding := _START.match(content)):
                    self._skipped_lines, content = padding[0].count(b"\n"), content[padding.end() :]
                parser.Parse(content)
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise Unreadable(f"JUnit XML that is cut short or malformed ({error})") from None

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "testcase":
            self._case = attributes
        elif tag in _FAILED and len(self.failures) >= _MOST_FAILURES:
            self.passed_over += 1
        elif tag in _FAILED:
            self._failure, self._pieces = attributes, []
            self._line = self._parser.CurrentLineNumber + self._skipped_lines
            self._parser.CharacterDataHandler = self._keep

    def _keep(self, text: str) -> None:
        if len(self._pieces) < _MOST_PIECES:
            self._pieces.append(text)

    def _close(self, tag: str) -> None:
        if tag in _FAILED and self._parser.CharacterDataHandler:
            self._parser.CharacterDataHandler = None
            self.failures.append(self._read())

    def _read(self) -> Failure:
        lines = plain_lines("".join(self._pieces), self._line)
        stated = plain_lines(self._failure.get("message", ""), self._line) or lines
        python = section_failure(lines)
        bare = Failure(self._failure.get("type", ""), stated[0].text if stated else "", self._line)
        failure = python or next(iter(failures_in(lines) or failures_in(stated)), bare)
        name, suite = self._case.get("name", ""), self._case.get("classname", "")
        if python is None:
            file = self._case.get("file") or (suite if re.search(r"\.[cm]?[jt]sx?$", suite) else "")
            return replace(failure, runner="junit", test_file=file, test=tuple(name.split(" > ")))
        files = (frame.file for frame in failure.frames if frame.function == name.partition("[")[0])
        classes = (part for part in suite.split(".") if part[:1].isupper())
        return replace(failure, runner="pytest", test_file=next(files, ""), test=(*classes, name))


def _refuse(*_: object) -> None:
    raise Unreadable("XML that declares entities, which no JUnit report does")
