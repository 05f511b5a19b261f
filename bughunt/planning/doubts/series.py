"""Plans often come as a series, in which each builds on what those before it create."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.planning.checks.fixtures import MISSING_FIXTURE
from bughunt.planning.checks.modules import SCAFFOLDS
from bughunt.planning.checks.scripts import MISSING_SCRIPT
from bughunt.planning.concern import Concern
from bughunt.planning.mentions import PATH
from bughunt.planning.notes import names_a_prerequisite
from bughunt.planning.survey import Survey
from bughunt.snapshots.search import WordSearch

_PLAN_FILE = Pattern(r"(?:^|/)(?:plans?|specs?)/.*\.md$|\d-plan\.md$")
_RELIES = Pattern(r"\b(?:modify|update|edit|run|make)\b")
_NUMBERED_PHASE = Pattern(r"(?<![a-z])phase[-_ ]?(\d{1,4}|[a-z](?![a-z]))[^/]*\.md$")
_DATED = Pattern(r"(20\d\d)-(\d\d)-(\d\d)([^/.]*)")
_ABSENT_NAME = Pattern(r"^`(\w+)` is not in |\b(?:no (?:parameter|column|field)|has no) `(\w+)`")
_DAYS_APART = 2
_OF_A_SERIES = Pattern(r"(?<![a-z])([a-z]+|^\d{1,3}(?=-))[-_ ]?(\d{1,3})[-_]")


class Series:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    @cached_property
    def has_a_prerequisite(self) -> bool:
        return names_a_prerequisite(self._survey.plan)

    def maker_of(self, concern: Concern) -> str:
        """The other plan that may create what is missing, as a message names it."""
        survey, subject = self._survey, concern.subject
        if maker := self._earlier_phase(concern) or self._fixture_maker(concern) or self._script_maker(concern):
            return maker
        return "" if survey.has_anywhere(subject) else self._other_maker(subject)

    def companion_with(self, concern: Concern) -> str:
        """A plan or design for another change, of about the same date, that names what this one takes to be there."""
        survey, own, absent = self._survey, _DATED.search(self._survey.plan.main), _ABSENT_NAME.search(concern.title)
        name = absent[1] or absent[2] if absent else ""
        if own is None or len(words(name)) < 2:
            return ""
        days = 0 if survey.holders(name) else _DAYS_APART  # An earlier one may only use what is there.
        for path in self._plans.paths_with(name):
            other = _DATED.search(path)
            if other and 0 <= _day_of(own) - _day_of(other) <= days and words(other[4])[:2] != words(own[4])[:2]:
                return f"`{path}`"
        return ""

    def _earlier_phase(self, concern: Concern) -> str:
        """A phase's file that is reviewed alone builds on the files of the phases before it."""
        survey = self._survey
        own = _NUMBERED_PHASE.search(survey.plan.main)
        if not own or len(survey.plan.documents) > 1 or concern.is_slip:
            return ""
        if not self._folders:
            return "an earlier phase's file" if _place_of(own) > 1 and not survey.is_brief else ""
        name = posixpath.basename(concern.subject).rpartition(" ")[2]
        stem = posixpath.splitext(name)[0] if PATH.fullmatch(name) else name.rpartition(".")[2]
        for path in sorted(path for path in survey.repo.snapshot.files if posixpath.dirname(path) in self._folders):
            other = _NUMBERED_PHASE.search(path)
            text = survey.repo.text(path) if other and _place_of(other) < _place_of(own) else ""
            if text and (stem in text or (concern.check == MISSING_SCRIPT.name and SCAFFOLDS.search(text))):
                return f"`{path}`"
        return ""

    def _fixture_maker(self, concern: Concern) -> str:
        """Another plan that is yet to be carried out puts the fixture in a conftest.py."""
        paths = self._plans.paths_with(concern.subject) if concern.check == MISSING_FIXTURE.name else []
        rests = {path: self._survey.repo.text(path).partition("conftest.py")[2] for path in paths}
        return next((f"`{path}`" for path, rest in rests.items() if f"def {concern.subject}(" in rest), "")

    def _script_maker(self, concern: Concern) -> str:
        """Another plan shows a package.json that has the script."""
        key = f'"{concern.subject.rpartition(" ")[2]}":'
        paths = self._plans.paths_with(key) if concern.check == MISSING_SCRIPT.name else []
        return next((f"`{path}`" for path in paths if posixpath.dirname(path) in self._folders), "")

    def _other_maker(self, subject: str) -> str:
        survey = self._survey
        subject = re.sub(r"^[.@/]+/|\.js$", "", subject)  # An import names a file by the end of its path.
        own = {line.strip() for each in survey.plan.documents.values() for line in each.lines}
        for path in self._plans.paths_with(max(re.findall(r"\w+", posixpath.basename(subject)), key=len, default="_")):
            text = survey.repo.text(path)
            is_kin = path in survey.plan.text or (not survey.stands_alone and len(words(subject)) > 1)
            is_kin |= _comes_before(posixpath.basename(path), survey.plan.main)
            naming = (line for line in text.split("\n") if subject in line or subject.replace(".", "/") in line)
            lines = (line for line in naming if line.strip() not in own)
            if is_kin and not all(map(_RELIES.search, lines)):
                return f"`{path}`"
        return ""

    @cached_property
    def _folders(self) -> set[str]:
        """Where the repository keeps this plan."""
        return {posixpath.dirname(path) for path in self._survey.matching(self._survey.plan.main)}

    @cached_property
    def _plans(self) -> WordSearch:
        snapshot = self._survey.repo.snapshot
        return WordSearch(snapshot, [path for path in snapshot.sorted_paths if _PLAN_FILE.search(path)])


def _place_of(phase: re.Match[str]) -> int:
    return int(phase[1]) if phase[1].isdigit() else ord(phase[1].lower()) - ord("a") + 1


def _comes_before(name: str, other: str) -> bool:
    """As `issue-7-trips.md` does before `issue-8-packing.md`, and `02-01-PLAN.md` before `02-03-PLAN.md`."""
    first, second = _OF_A_SERIES.search(name), _OF_A_SERIES.search(other)
    return bool(first and second and first[1] == second[1] and int(first[2]) < int(second[2]))


def _day_of(date: re.Match[str]) -> int:
    """Near enough to compare two, and defined for a date that no calendar has."""
    year, month, day = map(int, date.groups()[:3])
    return (year * 12 + month) * 31 + day
