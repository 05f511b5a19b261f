"""The tests that a plan gives, in code or in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.planning.plan import Phase
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, string_of

TEST_WORD = Pattern(r"(?<![a-z])(?:test(?:s|ed|ing)?|specs?|e2e)(?![a-z])")


_RUNNERS = ("it", "test", "it.only", "test.only", "it.each", "test.each")
_NO_TEST = Pattern(r"fixture|\.(get|post|put|route|command)\(")


class Case(NamedTuple):
    """A test in words has no `function`, and its place for a name."""

    name: str
    text: str
    phase: Phase
    function: ir.Function | None = None


def cases_in(code: Code) -> Iterator[Case]:
    for function in code.module.find(ir.Function, deep=True):
        call = function.parent
        if function.is_python:
            is_fixture = any(_NO_TEST.search(each.text) for each in function.decorators)
            if function.name.startswith("test_") and not is_fixture and function.function is None:
                yield Case(function.name, function.text, code.phase, function)
        elif isinstance(call, ir.Call) and _runner_of(call) in _RUNNERS:
            yield Case(string_of(call.argument(0)) or "test", call.text, code.phase, function)


def _runner_of(call: ir.Call) -> str:
    return dotted(call.callee.callee if isinstance(call.callee, ir.Call) else call.callee)


def described_tests(survey: Survey) -> Iterator[Case]:
    for phase, sentence in survey.plan.sentences():
        if not sentence.is_heading and any(
            map(TEST_WORD.search, (sentence.text, sentence.lead, *sentence.headings[1:]))
        ):
            yield Case(f"{sentence.file}:{sentence.line}", sentence.text, phase)
