"""Tries each doubt on a finding, and gives the first that holds."""

from __future__ import annotations

from collections.abc import Sequence

from bughunt.core.pattern import Pattern
from bughunt.planning.checks.code import F_STRING_SQL
from bughunt.planning.checks.deploy_order import NEEDED_TOO_EARLY
from bughunt.planning.checks.files import MISSING_FILE
from bughunt.planning.checks.modules import SCAFFOLDS
from bughunt.planning.concern import MAY_BE_UNCOMMITTED, Axis, Concern
from bughunt.planning.doubts.elsewhere import is_of_another_tree
from bughunt.planning.doubts.history import ABSENCES, History, Timeline
from bughunt.planning.doubts.routine import leaves_shipping_to_routine, needs_proof
from bughunt.planning.doubts.series import Series
from bughunt.planning.doubts.wording import doubt_from_wording
from bughunt.planning.notes import has_fallback
from bughunt.planning.sketches import is_sketch
from bughunt.planning.survey import Survey

_MOVES = Pattern(r"(?m)(?:^\s*|[`;&] ?|\b(?:git|do) )(?:mv|cp -r|rsync)[ `]")
_OF_THE_SCHEMA = ("unknown-column", "unknown-field", "missing-column", "missing-table")
_CARRIED_OUT = "the plan seems to have been carried out, so the code has moved on"
_MADE_BY_A_PREREQUISITE = "a plan or phase that must come first may create it"
_OF_ANOTHER_TREE = "the plan seems to speak of another repository or revision"


class Doubts:
    def __init__(self, survey: Survey, history: History, found: Sequence[Concern]) -> None:
        self._survey = survey
        self._timeline = Timeline(survey, history, found)
        self._series = Series(survey)

    def about(self, concern: Concern) -> str:
        """Why a finding is unsure; empty if it stands."""
        survey = self._survey
        if concern.axis is Axis.IMPORTED or concern.check == F_STRING_SQL.name:
            return ""
        if (fence := survey.plan.documents[concern.evidence.file].tangled_fence) and fence < concern.evidence.line:
            return f"the code fences from line {fence} on do not pair up, so this may be text that the plan quotes"
        if self._timeline.is_carried_out(concern):
            return _CARRIED_OUT
        if concern.doubt and self._heeds_its_check(concern):
            return concern.doubt
        if leaves_shipping_to_routine(survey, concern):
            return "the plan does not speak of production, and the project's routine may see to this"
        if not survey.is_brief and (reason := doubt_from_wording(survey, concern) or self._about_absence(concern)):
            return reason
        if concern.check in _OF_THE_SCHEMA and not survey.stands_alone and self._series.has_a_prerequisite:
            return _MADE_BY_A_PREREQUISITE
        return self._about_claim(concern) if concern.axis is Axis.CLAIMS else ""

    def _heeds_its_check(self, concern: Concern) -> bool:
        sees_all_work = self._timeline.sees_all_work
        is_ruled_out = self._survey.is_brief or (concern.doubt == MAY_BE_UNCOMMITTED and sees_all_work)
        return not is_ruled_out or needs_proof(self._survey, concern, sees_all_work=sees_all_work)

    def _about_absence(self, concern: Concern) -> str:
        survey, (file, line, _) = self._survey, concern.evidence
        if concern.check == NEEDED_TOO_EARLY.name and "/" not in concern.subject and self._series.has_a_prerequisite:
            return _MADE_BY_A_PREREQUISITE
        if companion := self._series.companion_with(concern):
            return f"{companion} may create it"
        if concern.axis is not Axis.CLAIMS and concern.check != "undefined-name":
            return ""
        if has_fallback(survey.plan, concern.evidence):
            return "what follows gives a fallback"
        if concern.check in ABSENCES and self._series.has_a_prerequisite:
            return _MADE_BY_A_PREREQUISITE
        around = (each for each in survey.code if each.snippet.block.holds(file, line))
        if not concern.is_slip and any(is_sketch(survey, each) for each in around):
            return "the block is a sketch"
        return ""

    def _about_claim(self, concern: Concern) -> str:
        survey, timeline = self._survey, self._timeline
        is_long, is_file = not survey.is_brief, concern.check == MISSING_FILE.name
        if timeline.is_mostly_done:
            return _CARRIED_OUT
        if is_of_another_tree(survey, concern):
            return _OF_ANOTHER_TREE
        if is_long and not concern.is_slip and concern.check in ABSENCES and timeline.builds_on_uncommitted_work:
            return "the plan seems to build on work that is not committed"
        if is_long and not concern.is_slip and timeline.is_beside_unseen_code(concern):
            return "its phase relies on a file that is not here"
        if is_long and is_file and _MOVES.search(survey.plan.text):
            return "a command that moves files may put it there"
        if is_file and not concern.is_slip and SCAFFOLDS.search(survey.plan.text):
            return "a scaffolding command may create it"
        if maker := self._series.maker_of(concern):
            return f"{maker} may create it"
        return _OF_ANOTHER_TREE if is_long and timeline.is_adrift and not survey.has_anywhere(concern.subject) else ""
