"""Whether the plan was written against the tree that it is checked against, or one from before or after."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.planning.checks.files import MISSING_FILE, MISSING_LINE
from bughunt.planning.checks.imported_names import MAY_BE_ADDED
from bughunt.planning.checks.symbols import MISSING_SYMBOL
from bughunt.planning.concern import MAY_BE_UNCOMMITTED, Concern
from bughunt.planning.mentions import SOURCE_FILE, Intent
from bughunt.planning.survey import Survey
from bughunt.snapshots.change import Change

ABSENCES = (MISSING_FILE.name, MISSING_LINE.name, MISSING_SYMBOL.name)
_BOX = Pattern(r"(?m)^\s*[-*] \[([ x])\]")
_DONE = Pattern(r"(?:[\u2705\u2714]|[(\[\u2014\u2705-] ?(?:done|completed?|shipped))\W*$")
_STATUS_DONE = Pattern(r"\W*status\W+(?:done|completed?|implemented|shipped|merged|superseded)\W*(?:$|\(|\d|by )")
_UNCOMMITTED = Pattern(
    r"\b(?:un-?committed|unstaged|unmerged|not yet (?:committed|merged)|dirty (?:work(?:ing)? ?)?tree)\b"
)
_LINES_OF_A_HEADER = 15
_ENOUGH_ABSENCES = 2
_ENOUGH_TICKS = 3
_ENOUGH_FILES = 2


class History(NamedTuple):
    """Of the tree that the plan is checked against."""

    last_commit: Callable[[], Change | None]
    is_on_disk: bool


NO_HISTORY = History(lambda: None, is_on_disk=False)


class Timeline:
    def __init__(self, survey: Survey, history: History, found: Sequence[Concern]) -> None:
        self._found = found
        self._survey = survey
        self._history = history

    def is_carried_out(self, concern: Concern) -> bool:
        survey = self._survey
        is_said = self._is_said_to_be_done or any(_DONE.search(e.title) for e in survey.plan.numbered(concern.phase))
        is_example = survey.is_brief and survey.is_small_project
        is_ticked = not is_example and (self._is_ticked_off or "[x]" in concern.evidence.quote[:9])
        return is_said or is_ticked or (not survey.stands_alone and self._came_with_its_code)

    @property
    def is_mostly_done(self) -> bool:
        return self._is_ticked_off or self._has_made_its_files

    @cached_property
    def sees_all_work(self) -> bool:
        """A draft is checked against the files that its author sees. A commit may leave some of them out."""
        return self._history.is_on_disk and (self._survey.is_small_project or not self._own_commit)

    @cached_property
    def is_adrift(self) -> bool:
        """Most of the source files that it relies on are absent: it was written against some other tree."""
        relied = {each.name for each in self._survey.files if each.is_relied_on and SOURCE_FILE.search(each.name)}
        found = [self._is_here(name) for name in relied if posixpath.basename(name) not in self._made]
        return not self.sees_all_work and found.count(False) >= max(_ENOUGH_FILES, found.count(True))

    @cached_property
    def builds_on_uncommitted_work(self) -> bool:
        """It says so, or several things that it relies on are absent together, and not by a slip."""
        absent = [each for each in self._found if each.check in ABSENCES and not each.is_slip]
        # The names of one import are one absence.
        lines = {each.subject: each.evidence for each in absent if each.doubt in ("", MAY_BE_ADDED, MAY_BE_UNCOMMITTED)}
        is_said = bool(_UNCOMMITTED.search(self._survey.plan.general.prose))
        return is_said or (len(set(lines.values())) >= _ENOUGH_ABSENCES and not self.sees_all_work)

    def is_beside_unseen_code(self, concern: Concern) -> bool:
        """What a phase seems to lack may be in a file that it modifies, and that this tree does not have."""
        own = (each for each in self._survey.files if each.phase.order and each.phase.number == concern.phase)
        changed = {each.name for each in own if each.intent is Intent.CHANGES and SOURCE_FILE.search(each.name)}
        others = (name for name in changed - {concern.subject} if posixpath.basename(name) not in self._made)
        return not self.sees_all_work and not all(map(self._is_here, others))

    def _is_here(self, name: str) -> bool:
        return bool(self._survey.matching(name) or self._survey.in_other_case(name))

    @cached_property
    def _made(self) -> set[str]:
        return {posixpath.basename(each.name) for each in self._survey.files if each.intent is Intent.CREATES}

    @cached_property
    def _came_with_its_code(self) -> bool:
        """The commit that added the plan also changed source files that it names."""
        change = self._own_commit
        changed = (path for path in (*change.touched, *change.removed) if SOURCE_FILE.search(path)) if change else ()
        return any(posixpath.basename(path) in self._survey.plan.text for path in changed)

    @cached_property
    def _own_commit(self) -> Change | None:
        """The last commit, if it added the plan."""
        change = self._history.last_commit()
        added = (path for path in change.touched if change.base and path not in change.base.files) if change else ()
        return change if any(posixpath.basename(path) in self._survey.plan.documents for path in added) else None

    @cached_property
    def _is_said_to_be_done(self) -> bool:
        plan = self._survey.plan
        return any(map(_STATUS_DONE.match, plan.documents[plan.main].lines[:_LINES_OF_A_HEADER]))

    @cached_property
    def _is_ticked_off(self) -> bool:
        boxes = [box for each in self._survey.plan.documents.values() for box in _BOX.regex.findall(each.text)]
        return len(boxes) - boxes.count(" ") >= max(_ENOUGH_TICKS, len(boxes) / 2)

    @cached_property
    def _has_made_its_files(self) -> bool:
        survey = self._survey
        made = {each.name for each in survey.files if each.intent is Intent.CREATES and "/" in each.name}
        made -= {each.name for each in survey.files if each.is_relied_on and each.line}
        return sum(bool(survey.matching(name)) for name in made) >= max(_ENOUGH_FILES, len(made) * 2 / 3)
