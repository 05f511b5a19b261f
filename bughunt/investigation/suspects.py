"""The rules' findings that something ties to the failure: the stack, the error, the test or the guilty hunk."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from bughunt.engine.results import Location, Reported
from bughunt.investigation.case import Case
from bughunt.investigation.examiner import Examiner
from bughunt.investigation.places import function_at
from bughunt.investigation.records import Claim, GuiltyChange
from bughunt.resolve.repo import Repo
from bughunt.snapshots.change import Change
from bughunt.snapshots.kinds import Language, is_test
from bughunt.syntax import ir

_MOST_FILES = 40
_MOST_FRAMES = 12
_QUOTED_NAME = re.compile(r"""["'`](?:\w+\.)?([A-Za-z_]\w{2,})["'`]|(?:column|table):? (?:\w+\.)?(\w{3,})""")
_CALLED = re.compile(r"\b([A-Za-z_]\w{2,})\(")


class Tie(Enum):
    LINE = auto()
    FUNCTION = auto()
    TEST = auto()
    ERROR = auto()
    NAME = auto()
    HUNK = auto()


class Suspect(NamedTuple):
    finding: Reported
    ties: dict[Tie, Claim]


def suspects_of(case: Case, repo: Repo, examiner: Examiner, guilty_change: Change | None) -> list[Suspect]:
    called = _called_by_test(case, repo)
    brought_in = findings_in_hunks(examiner, guilty_change, case.guilty) if guilty_change and case.guilty else []
    near = {place.path for place in case.places[:_MOST_FRAMES]} | {each.path for each in brought_in}
    findings = examiner.scan(repo.snapshot, near | _mentioning(repo, called))
    names = ["".join(groups) for each in case.failure.chain for groups in _QUOTED_NAME.findall(each.message)][:3]
    if telling := {rule for signature in case.signatures if not signature.is_vague for rule in signature.rules}:
        known = {(each.rule, each.location) for each in findings}
        further = examiner.scan(repo.snapshot, _mentioning(repo, names) - near, telling)
        findings += [each for each in further if (each.rule, each.location) not in known]
    suspects = []
    for finding in findings:
        ties = dict(_stack_ties(case, repo, finding))
        source = case.cite(case.failure.log_line)
        if finding.symbol.rpartition(".")[2] in called and not ties:
            ties[Tie.TEST] = Claim(f"The failing test calls `{finding.symbol}`", case.failure.test_name)
        if signature := next((each for each in case.signatures if finding.rule in each.rules), None):
            ties[Tie.ERROR] = Claim(f"The error is one that this fault gives: {signature.meaning}", source)
            if name := next((n for n in names if re.search(rf"\b{n}\b", f"{finding.message} {finding.trigger}")), None):
                ties[Tie.NAME] = Claim(f"The error and the finding both name `{name}`", source)
        if case.guilty and any(_is_same_fault(finding, each) for each in brought_in):
            ties[Tie.HUNK] = Claim("The guilty hunk brought this finding in", case.guilty.name)
        is_telling = finding.rule in telling and Tie.NAME in ties
        if is_telling or not ties.keys() <= {Tie.ERROR, Tie.NAME}:
            suspects.append(Suspect(finding, ties))
    return suspects


def findings_in_hunks(examiner: Examiner, change: Change, guilty: GuiltyChange) -> list[Reported]:
    """What `diff` reports for the guilty commit in the hunks' own lines or functions."""

    def is_in_hunk(finding: Reported) -> bool:
        return any(
            (spot.path == hunk.path and spot.line <= hunk.end_line and hunk.line <= spot.end_line)
            or (finding.path == hunk.path and bool(hunk.function) and hunk.function in finding.symbol.split("."))
            for hunk in guilty.hunks
            for spot in _spots(finding)
        )

    return list(filter(is_in_hunk, examiner.diff(change, {hunk.path for hunk in guilty.hunks}))) if guilty.hunks else []


def _is_same_fault(one: Reported, other: Reported) -> bool:
    return (one.rule, one.subject) == (other.rule, other.subject) and one.path in {each.path for each in _spots(other)}


def _spots(finding: Reported) -> list[Location]:
    return [finding.location, *(each.location for each in finding.related[:3])]


def _stack_ties(case: Case, repo: Repo, finding: Reported) -> Iterable[tuple[Tie, Claim]]:
    places = [place for place in case.places[:_MOST_FRAMES] if not is_test(place.path)]
    for place in (place for place in places if place.line):
        for spot in (spot for spot in _spots(finding) if spot.path == place.path):
            if place.line in _statement_lines(repo, spot):
                return [
                    (Tie.LINE, Claim(f"The stack passes through that statement, at {place}", case.cite(place.log_line)))
                ]
    for place in (place for place in places if place.path == finding.path):
        function = function_at(repo, place.path, place.line)
        if (function.name if function else place.function) in filter(None, finding.symbol.split(".")[-1:]):
            return [(Tie.FUNCTION, Claim(f"The stack passes through `{finding.symbol}`", case.cite(place.log_line)))]
    return []


def _statement_lines(repo: Repo, spot: Location) -> range:
    """A finding may sit on an argument, and the frame on the first line of the call."""
    module = repo.module(spot.path)
    calls = module.find(ir.Call, deep=True) if module else ()
    around = [call for call in calls if call.line <= spot.line <= call.end_line and not call.find(ir.Function)]
    return range(min([spot.line, *(call.line for call in around)]), spot.end_line + 1)


def _called_by_test(case: Case, repo: Repo) -> list[str]:
    """A failed assertion has no frame in the code that was wrong."""
    place = case.origin
    if place is None or not is_test(place.path) or not place.line:
        return []
    function = function_at(repo, place.path, place.line)
    lines = repo.text(place.path).split("\n")[function.line if function else max(0, place.line - 6) : place.line]
    return list(dict.fromkeys(_CALLED.findall("\n".join(reversed(lines)))))[:8]


def _mentioning(repo: Repo, names: Iterable[str]) -> set[str]:
    """A name that many files have says nothing."""
    paths: set[str] = set()
    for name in names:
        found = [path for each in Language if each is not Language.TEXT for path in repo.mentioning(name, each)]
        if len(paths.union(found)) <= _MOST_FILES:
            paths.update(found)
    return paths
