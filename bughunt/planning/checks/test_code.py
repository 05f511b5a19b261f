"""Tests that a plan gives in code, and that prove nothing or cannot run."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.cases import Case, cases_in
from bughunt.planning.concern import Axis, Check, Concern, listed
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.resolve.imports import imported_path
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

ASSERTS_NOTHING = Check("test-asserts-nothing", Axis.CODE, Severity.MEDIUM, r"assert")
CURSOR_MOCK = Check("cursor-mock-not-context-manager", Axis.CODE, Severity.HIGH, r"cursor|context manager|__enter__")
_ELIDED = Pattern(r"(?m)^\s*(?:#|//)? ?\.\.\.|/\* ?\.\.\. ?\*/")
_OUTLINED = Pattern(r"(?:#|//|/\*|\"{3})(?!\s*(?:todo|fixme))")
_PATTERN_ONLY = Pattern(r"\b(pattern|example (change|update|fix))\b")
_ASSERTS = Pattern(
    r"assert|expect|raises|warns|should|verify|check|fail|throws|snapshot|benchmark|wait_?for|(get|find)(All)?By|\bt\.\w+$"
)
_ONLY_RUNS = Pattern(r"smoke|import|no.?op|safe|silent|ignor|without|accept|allow|valid|pass|ok|idempot")
"""The name of a test whose point is that nothing is raised."""
_WITH_CURSOR = Pattern(r"\bwith [^\n]*\.cursor\(")
_MOCKED_CURSOR = Pattern(
    r"\.cursor(?:\.return_value|\(\))?\s*=(?!=)|\.cursor\.return_value\.(?:fetch|execute|rowcount)"
    r"|\bcursor\s*=\s*(?:mock\.)?Mock\(|class \w*Cursor\b"
)


def empty_tests(survey: Survey) -> Iterator[Concern]:
    for code in (each for each in survey.tests if not _PATTERN_ONLY.search(each.snippet.block.lead)):
        if "describe.skip" in code.module.text:
            continue
        if empty := [case for case in cases_in(code) if not _asserts(case)]:
            names = listed([case.name for case in empty], 2)
            yield ASSERTS_NOTHING.at(
                survey.quote_code(code, empty[0].function or 1),
                code.phase.number,
                f"A test asserts nothing: {names}",
                f"With no assertion in {names}, the run passes whatever the code returns or writes.",
                "Assert on the result and on the state that the call leaves.",
                empty[0].name,
            ).doubted(
                "it may be an outline, or leave the checking to a helper", unless=_is_whole(survey, code, empty[0])
            )


def _is_whole(survey: Survey, code: Code, case: Case) -> bool:
    """It calls a function of the product, and no comment, sentence or helper can hold its point."""
    assert case.function
    calls = case.function.body.find(ir.Call, deep=True)
    imported = {each.local for each in code.module.find(ir.Import, deep=True)}
    planned = {each.name for other in survey.product for each in other.module.find(ir.Function)}
    called = {each.name for each in calls if isinstance(each.callee, ir.Name)}
    has_helper = any(name[:1].islower() or name[:1] == "_" for name in called - imported - planned)
    is_smoke = _ONLY_RUNS.search(case.name)
    is_outline = _OUTLINED.search(case.text) or "assert" in code.phase.prose.lower()
    # A worklist runs each test and reads its output, so one with no assertion is meant as a probe.
    is_placed = (code.snippet.target and not survey.plan.is_worklist) or code.phase.ships_alone
    return bool(is_placed and any(name[:1].islower() for name in called)) and not (has_helper or is_smoke or is_outline)


def _asserts(case: Case) -> bool:
    assert case.function
    body = case.function.body
    if case.function.is_python and case.text.rstrip().endswith(":"):
        return True  # Only its signature is shown.
    claims = [each for each in body.find(ir.Op, deep=True) if each.operator == "assert"]
    if any(
        not isinstance(each.operands[0], ir.Literal) or each.operands[0].text == "False"
        for each in claims
        if each.operands
    ):
        return True
    calls = body.find(ir.Call, deep=True)
    if _ELIDED.search(case.text) or (not calls and _OUTLINED.search(case.text)):
        return True  # An excerpt, or an outline in comments.
    helpers = {each.name for each in body.module.find(ir.Function, deep=True) if _ASSERTS.search(each.body.text)}
    is_deliberate = re.search(r"(not?|n't|never|without)[ _](rais|throw|crash|error)", case.text, re.IGNORECASE)
    return bool(is_deliberate) or any(
        (_ASSERTS.search(dotted(call.callee)) and not _lacks_matcher(call)) or call.name in helpers - {""}
        for call in calls
    )


def _lacks_matcher(call: ir.Call) -> bool:
    return dotted(call.callee) == "expect" and not call.is_python and isinstance(call.parent, ir.Block)


def plain_cursor_mocks(survey: Survey) -> Iterator[Concern]:
    for code in survey.tests:
        source = code.module.text
        mock = _MOCKED_CURSOR.search(source)
        if mock is None or re.search(r"__a?enter__|contextmanager|nullcontext", source):
            continue
        imported = (
            imported_path(code.repo, code.module, each.source) for each in code.module.find(ir.Import, deep=True)
        )
        named = (survey.locate(each.name) for each in survey.files if each.phase is code.phase)
        planned = [each.module.text for each in survey.product if ".cursor(" in each.module.text]
        called = sorted({each.name for each in code.module.find(ir.Call, deep=True) if not each.receiver})
        homes = (path for name in called for path in survey.holders(name) if f"def {name}(" in survey.repo.text(path))
        texts = planned or [survey.repo.text(path) for path in [*filter(None, (*imported, *named))] or homes]
        if any(map(_WITH_CURSOR.search, texts)):
            yield CURSOR_MOCK.at(
                survey.quote_code(code, source.count("\n", 0, mock.start()) + 1),
                code.phase.number,
                "The cursor mock is not a context manager",
                "The code enters its cursor with `with`, so it fails on this mock or gets "
                "another one that is not set up.",
                "Set `cursor.return_value.__enter__.return_value` on a MagicMock, or give the fake "
                "`__enter__` and `__exit__`.",
            )
