"""Reasons why something that the repository lacks may be no fault of the plan."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property

from bughunt.core.pattern import Pattern
from bughunt.planning.concern import Axis, Concern
from bughunt.planning.mentions import Intent, words_of
from bughunt.planning.plan import MAIN_FILE
from bughunt.planning.survey import Survey
from bughunt.snapshots.search import WordSearch

_ELSEWHERE = Pattern(
    r"\b(?:(?:an)?other|separate|sibling|external|upstream|reference|original) (?:[\w-]+ )?"
    r"(?:repo|repository|project|codebase|branch)\b|§ (?:repo|branch)\b|\b(?:commit|branch|repo) §"
    r"|\b(?:port(?:ed)?|cop(?:y|ied)|adapted) from\b|\bverbatim copy\b|^(?!this |the |our )[\w-]+ repo(?:sitory)?\b"
)
_PLAN_FILE = Pattern(r"(?:^|/)(?:plans?|specs?)/.*\.md$")
_BOX = Pattern(r"(?m)^\s*[-*] \[([ x])\]")
_LIST = r"(?:\s*(?:- `[^`\n]+`\s+){0,30}- )?"
_PREFIX = len("2024-01-31")
_ENOUGH_TICKS = 3
_ENOUGH_FILES = 2


class Doubts:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    def about(self, concern: Concern) -> str:
        """Why a finding about a claim is unsure; empty if it stands."""
        if concern.axis is not Axis.CLAIMS:
            return ""
        if self._is_carried_out:
            return "the plan seems to have been carried out, so the code has moved on"
        if self._cites_elsewhere(concern):
            return "the plan seems to speak of another repository or revision"
        if other := self._other_maker(concern.subject):
            return f"`{other}` seems to create it"
        return ""

    @cached_property
    def _is_carried_out(self) -> bool:
        """Most of its boxes are ticked, or most of the files that it creates are there."""
        survey = self._survey
        boxes = [box for each in survey.plan.documents.values() for box in _BOX.regex.findall(each.text)]
        ticks = len(boxes) - boxes.count(" ")
        made = {each.name for each in survey.files if each.intent is Intent.CREATES and "/" in each.name}
        made -= {each.name for each in survey.files if each.is_relied_on and each.line}
        present = sum(bool(survey.matching(name)) for name in made)
        return ticks >= max(_ENOUGH_TICKS, len(boxes) / 2) or present >= max(_ENOUGH_FILES, len(made) * 2 / 3)

    def _cites_elsewhere(self, concern: Concern) -> bool:
        file, line, _ = concern.evidence
        mentions = (each for each in (*self._survey.files, *self._survey.names) if each.name.endswith(concern.subject))
        sentences = [each.sentence for each in mentions if each.sentence.file == file and each.sentence.line <= line]
        texts = [text for each in sentences for text in (each.paragraph, each.lead, *each.headings[1:])]
        return any(_ELSEWHERE.search(words_of(text)) for text in texts)

    def _other_maker(self, subject: str) -> str:
        """Plans often come as a series, in which each builds on those before it."""
        survey, name = self._survey, re.escape(subject)
        if survey.matching(subject):
            return ""
        makes = re.compile(rf"\b(?:[Cc]reate|[Nn]ew)\b[^\n`]{{0,20}}{_LIST}`{name}`|\b(?:def|class|function) {name}\b")
        own = {each.text.strip() for each in survey.plan.documents.values()}
        for path in self._plans.paths_with(max(re.findall(r"\w+", posixpath.basename(subject)), key=len, default="_")):
            text = survey.repo.text(path)
            # Plans of one day, or with one long prefix, are a series whatever their language.
            is_kin = survey.plan.main != MAIN_FILE and posixpath.basename(path)[:_PREFIX] == survey.plan.main[:_PREFIX]
            is_kin = is_kin and posixpath.basename(path) < survey.plan.main and subject in text
            if (is_kin or makes.search(text)) and text.strip() not in own:
                return path
        return ""

    @cached_property
    def _plans(self) -> WordSearch:
        snapshot = self._survey.repo.snapshot
        return WordSearch(snapshot, [path for path in sorted(snapshot.files) if _PLAN_FILE.search(path)])
