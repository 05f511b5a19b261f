"""Which of a plan's tests covers each edge case of a function that writes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from bughunt.core.pattern import Pattern
from bughunt.planning.cases import Case, cases_in, described_tests
from bughunt.planning.survey import Survey
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, string_of

_EDGE_CASES = {
    "empty filter": Pattern(
        r"(empty|no|without|missing)[ _-](filter|where|condition|ids)|(filters?|where|ids)\s*[=:]\s*(\{\}|\[\])"
    ),
    "empty data": Pattern(
        r"(empty|no|without)[ _-](data|payload|input|values|body|list|items|update)|(data|values"
        r"|items)\s*[=:]\s*(\{\}|\[\])"
    ),
    "no row returned": Pattern(
        r"no[ _-](rows?|match)|not[ _-]?found|non-?existent|(not|n't)[ _-]exist|fetchone\.return_value = None"
        r"|rowcount\W+0|rows: \[\]"
    ),
    "dropped connection": Pattern(
        r"OperationalError|InterfaceError|\bECONN|disconnect|connection[ _-]?(error|lost|drop|closed|reset)"
        r"|(dropped|lost)[ _-]connection"
    ),
    "constraint violation": Pattern(r"Integrity|violat|constraint|duplicate|already[ _-]exists|P2002|23505"),
    "retry": Pattern(r"retry|retrie(?!v)|idempoten|twice"),
}
_WORD = Pattern(r"[\w$]+")
_NOTE_OF_A_GAP = Pattern(r"(?:#|//) ?(?:todo|fixme)\b.*")
_SKIPS = Pattern(r"\.skip\b(?!if)|^xdescribe$")
_LEFT_UNTESTED = Pattern(r"\b(?:not|no|never|won't|don't) (?:\w+ ){0,2}(?:test|cover)|\buntested\b")


class EdgeCases:
    def __init__(self, survey: Survey) -> None:
        self._by_word: dict[str, list[tuple[Case, str]]] = defaultdict(list)
        functions = {each.name for code in survey.product for each in code.module.find(ir.Function, deep=True)}
        for case, text in _tests_that_run(survey):
            for word in {*_WORD.regex.findall(text), _named_after(case.name, functions)} - {""}:
                self._by_word[word].append((case, text))

    def of(self, name: str, owner: str = "") -> dict[str, str | None]:
        """Each case, with the test that covers it. An `owner` tells apart two methods of one name."""
        tests = [(case, text) for case, text in self._by_word.get(name, ()) if owner.lower() in text.lower()]
        return {
            edge: next((case.name for case, text in tests if sign.search(text)), None)
            for edge, sign in _EDGE_CASES.items()
        }


def _named_after(test: str, functions: set[str]) -> str:
    """`test_update_user_twice` is a test of `update_user`, and of `update` only if there is no such function."""
    parts = test.removeprefix("test_").split("_")
    starts = ("_".join(parts[:length]) for length in range(len(parts), 0, -1))
    return next((each for each in starts if each in functions), "")


def _tests_that_run(survey: Survey) -> Iterator[tuple[Case, str]]:
    """Each with its text, its parameters and the titles of its suites."""
    for case in (case for code in survey.tests for case in cases_in(code)):
        around = list(_surroundings(case.function)) if case.function else []
        if not any(map(_SKIPS.search, around)):
            yield case, _NOTE_OF_A_GAP.regex.sub("", "\n".join([*around, case.text]))
    yield from ((case, case.text) for case in described_tests(survey) if not _LEFT_UNTESTED.search(case.text))


def _surroundings(test: ir.Function) -> Iterator[str]:
    yield from (each.text for each in test.decorators)
    for holder in test.ancestors():
        if isinstance(holder, ir.Class):
            yield holder.name
        elif isinstance(holder, ir.Call) and re.match(r"x?describe", dotted(holder.callee)):
            yield from (dotted(holder.callee), string_of(holder.argument(0)) or "")
