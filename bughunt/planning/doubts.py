"""Reasons why what a check has found may be no fault of the plan."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.planning.checks.code import F_STRING_SQL
from bughunt.planning.checks.deploy_order import NEEDED_TOO_EARLY
from bughunt.planning.checks.files import MISSING_FILE, MISSING_LINE
from bughunt.planning.checks.fixtures import MISSING_FIXTURE
from bughunt.planning.checks.imported_names import MAY_BE_ADDED
from bughunt.planning.checks.modules import MISSING_PACKAGE, SCAFFOLDS
from bughunt.planning.checks.scripts import MISSING_SCRIPT
from bughunt.planning.checks.symbols import MISSING_SYMBOL
from bughunt.planning.checks.tests import NO_TESTS, VAGUE_TEST, has_any_check
from bughunt.planning.concern import MAY_BE_UNCOMMITTED, Axis, Concern
from bughunt.planning.mentions import PATH, SOURCE_FILE, Intent, words_of
from bughunt.planning.notes import has_fallback, is_named_after, is_to_be_checked, names_a_prerequisite
from bughunt.planning.plan import Phase
from bughunt.planning.sketches import is_sketch
from bughunt.planning.survey import Survey
from bughunt.snapshots.change import Change
from bughunt.snapshots.search import WordSearch

_ELSEWHERE = Pattern(
    r"\b(?:(?:an)?other|separate|sibling|external|upstream|reference|original) (?:[\w-]+ )?"
    r"(?:repo|repository|project|codebase|branch)\b|§ (?:repo|branch)\b|\b(?:commit|branch|repo:?) §"
    r"|\b(?:port(?:ed)?|cop(?:y|ied)|adapted) from\b|\bverbatim copy\b|^(?!this |the |our )[\w-]+ repo(?:sitory)?\b"
)
_A_REPOSITORY = Pattern(r"\brepo(?:sitory)?\b(?![ -]root)")
_PLAN_FILE = Pattern(r"(?:^|/)(?:plans?|specs?)/.*\.md$")
_RELIES = Pattern(r"\b(?:modify|update|edit|run|make)\b")
_BOX = Pattern(r"(?m)^\s*[-*] \[([ x])\]")
_DONE = Pattern(r"(?:[\u2705\u2714]|[(\[\u2014\u2705-] ?(?:done|completed?|shipped))\W*$")
_EXAMPLE = Pattern(
    r"\b(?:examples?|e\.g|for instance|illustrat\w+|sketch|sample|conceptual\w*|directional|something like|roughly)\b"
    r"|^\W*(?:usage|option \w)\b|\b(?:skeleton|test structure)\b"
)
_MOTIVE = Pattern(r"\W*(?:why|motivation|examples?|use cases?|scenarios?|user stor(?:y|ies))\W*")
_CONTRAST = Pattern(r"(?m)^\s*(?:#|//|--)\s*(?:\u274c|\u2717|(?:bad|wrong)\b)")
_ORDER = Pattern(
    r"\b(?:(?:implementation|execution|build|task|work|recommended|suggested) (?:order|sequence)|order of|sequencing)\b"
)
_SCHEDULE = Pattern(r"\b(?:checklist|timeline|schedule|roadmap)\b")
_UNCOMMITTED = Pattern(
    r"\b(?:un-?committed|unstaged|unmerged|not yet (?:committed|merged)|dirty (?:work(?:ing)? ?)?tree)\b"
)
_OUTSIDE = Pattern(r"\bcd +[\"']?(?:[/~$]|\.\./\w|[a-z]:)|(?<![\w.])/(?:users|home)/[\w.-]+/|\b[a-z]:\\\w")
_MOVES = Pattern(r"(?m)(?:^\s*|[`;&] ?|\b(?:git|do) )(?:mv|cp -r|rsync) ")
_NUMBERED_PHASE = Pattern(r"(?<![a-z])phase[-_ ]?(\d{1,4})[^/]*\.md$")
_OF_A_SERIES = Pattern(r"(?<![a-z])([a-z]+)[-_ ]?(\d{1,3})[-_]")
_ABSENCES = (MISSING_FILE.name, MISSING_LINE.name, MISSING_SYMBOL.name)
_NEED_A_PLACE = (MISSING_FILE.name, MISSING_SCRIPT.name, MISSING_PACKAGE.name)
_ENOUGH_ABSENCES = 2
_ENOUGH_TICKS = 3
_ENOUGH_FILES = 2
_CARRIED_OUT = "the plan seems to have been carried out, so the code has moved on"
_MADE_BY_A_PREREQUISITE = "a plan or phase that must come first may create it"
_OF_ANOTHER_TREE = "the plan seems to speak of another repository or revision"


class History(NamedTuple):
    """Of the tree that the plan is checked against."""

    last_commit: Callable[[], Change | None]
    is_on_disk: bool


NO_HISTORY = History(lambda: None, is_on_disk=False)


def _comes_before(name: str, other: str) -> bool:
    """As `issue-7-trips.md` does before `issue-8-packing.md`."""
    first, second = _OF_A_SERIES.search(name), _OF_A_SERIES.search(other)
    return bool(first and second and first[1] == second[1] and int(first[2]) < int(second[2]))


class Doubts:
    def __init__(self, survey: Survey, history: History, found: Sequence[Concern]) -> None:
        self._found = found
        self._survey = survey
        self._history = history

    def about(self, concern: Concern) -> str:
        """Why a finding is unsure; empty if it stands."""
        is_brief = self._survey.is_brief
        if concern.axis is Axis.IMPORTED or concern.check == F_STRING_SQL.name:
            return ""
        document = self._survey.plan.documents[concern.evidence.file]
        if (fence := document.tangled_fence) and fence < concern.evidence.line:
            return f"the code fences from line {fence} on do not pair up, so this may be text that the plan quotes"
        is_ticked = not is_brief and (self._is_ticked_off or self._is_marked_done(concern))
        if is_ticked or (not self._stands_alone and self._came_with_its_code):
            return _CARRIED_OUT
        if concern.doubt and not is_brief and not (concern.doubt == MAY_BE_UNCOMMITTED and self._sees_all_work):
            return concern.doubt
        if concern.doubt and not self._survey.is_small_project and self._is_left_to_routine(concern):
            return concern.doubt
        if concern.check == NO_TESTS.name and concern.doubt and self._is_checked_as_a_whole:
            return "the plan checks its work, and may provide for this in other words"
        if not is_brief and not concern.is_slip and not all(each.is_english for each in self._phases_of(concern)):
            return "its phase is not in English, and may allow for it in words"
        if not is_brief and self._is_in_example(concern):
            return "it may only illustrate"
        if not is_brief and concern.axis in (Axis.CLAIMS, Axis.DEPLOY_ORDER) and self._is_allowed_for(concern):
            return "a comment or a note on the block may allow for it"
        if not is_brief and concern.axis is Axis.DEPLOY_ORDER and self._is_ordered_elsewhere(concern):
            return "the phases may be chapters, as another section gives the order of the work"
        if not is_brief and (reason := self._excuse_for_absence(concern)):
            return reason
        if concern.axis is not Axis.CLAIMS:
            return ""
        if self._is_ticked_off or self._has_made_its_files:
            return _CARRIED_OUT
        if self._cites_elsewhere(concern) or (not self._stands_alone and self._may_be_outside(concern)):
            return _OF_ANOTHER_TREE
        if not is_brief and concern.check in _ABSENCES and not concern.is_slip and self._builds_on_uncommitted_work:
            return "the plan seems to build on work that is not committed"
        if not is_brief and not self._sees_all_work and not concern.is_slip and self._is_beside_unseen_code(concern):
            return "its phase relies on a file that is not here"
        if not is_brief and concern.check == MISSING_FILE.name and _MOVES.search(self._survey.plan.text):
            return "a command that moves files may put it there"
        if concern.check == MISSING_FILE.name and not concern.is_slip and SCAFFOLDS.search(self._survey.plan.text):
            return "a scaffolding command may create it"
        if sibling := self._sibling_maker(concern) or self._fixture_maker(concern) or self._script_maker(concern):
            return f"{sibling} may create it"
        subject = concern.subject
        if self._survey.matching(subject) or (subject.isidentifier() and self._survey.holders(subject)):
            return ""  # It is here, and not where the plan says.
        if other := self._other_maker(subject):
            return f"`{other}` may create it"
        return _OF_ANOTHER_TREE if not is_brief and not self._sees_all_work and self._is_adrift else ""

    def _phases_of(self, concern: Concern) -> list[Phase]:
        return [each for each in self._survey.plan.parts if each.number == concern.phase]

    def _is_marked_done(self, concern: Concern) -> bool:
        return "[x]" in concern.evidence.quote[:9] or any(_DONE.search(each.title) for each in self._phases_of(concern))

    def _excuse_for_absence(self, concern: Concern) -> str:
        survey, (file, line, _) = self._survey, concern.evidence
        if concern.check == NEEDED_TOO_EARLY.name and "/" not in concern.subject and self._has_a_prerequisite:
            return _MADE_BY_A_PREREQUISITE
        if concern.axis is not Axis.CLAIMS and concern.check != "undefined-name":
            return ""
        if has_fallback(survey.plan, concern.evidence):
            return "what follows gives a fallback"
        if concern.check in _ABSENCES and self._has_a_prerequisite:
            return _MADE_BY_A_PREREQUISITE
        around = (each for each in survey.code if each.snippet.block.holds(file, line))
        if not concern.is_slip and any(is_sketch(survey, each) for each in around):
            return "the block is a sketch"
        return ""

    @cached_property
    def _has_a_prerequisite(self) -> bool:
        return names_a_prerequisite(self._survey.plan)

    @cached_property
    def _stands_alone(self) -> bool:
        """A brief plan for a small project has no history to speak of, and is no part of a series."""
        return self._survey.is_brief and self._survey.is_small_project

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
    def _sees_all_work(self) -> bool:
        """A draft is checked against the files that its author sees. A commit may leave some of them out."""
        return self._history.is_on_disk and (self._survey.is_small_project or not self._own_commit)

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

    @cached_property
    def _is_adrift(self) -> bool:
        """Most of the source files that it relies on are absent: it was written against some other tree."""
        survey = self._survey
        relied = {each.name for each in survey.files if each.is_relied_on and SOURCE_FILE.search(each.name)}
        made = {posixpath.basename(each.name) for each in survey.files if each.intent is Intent.CREATES}
        relied = {name for name in relied if posixpath.basename(name) not in made}
        found = [bool(survey.matching(name) or survey.in_other_case(name)) for name in relied]
        return found.count(False) >= max(_ENOUGH_FILES, found.count(True))

    @cached_property
    def _builds_on_uncommitted_work(self) -> bool:
        """It says so, or several things that it relies on are absent together, and not by a slip."""
        absent = [each for each in self._found if each.check in _ABSENCES and not each.is_slip]
        # The names of one import are one absence.
        lines = {
            each.subject: each.evidence for each in absent if each.doubt in ("", MAY_BE_ADDED, MAY_BE_UNCOMMITTED)
        }.values()
        is_said = bool(_UNCOMMITTED.search(self._survey.plan.general.prose))
        return is_said or (len(set(lines)) >= _ENOUGH_ABSENCES and not self._sees_all_work)

    @cached_property
    def _is_checked_as_a_whole(self) -> bool:
        """Brief phases are taken at their word, unless a long file checks them all in a section of its own."""
        return not self._survey.has_short_files and has_any_check(self._survey, self._survey.plan.general)

    def _is_left_to_routine(self, concern: Concern) -> bool:
        """A grown project has its own tests, notes and places for things, which a brief plan need not spell out."""
        plan = self._survey.plan
        if concern.check == NO_TESTS.name:
            return not (plan.speaks_of_production or any(has_any_check(self._survey, each) for each in plan.phases))
        if concern.check == MISSING_FILE.name and not concern.is_slip:
            return concern.subject.endswith(".md") or ("/" not in concern.subject and not self._sees_all_work)
        return concern.check == VAGUE_TEST.name

    def _is_beside_unseen_code(self, concern: Concern) -> bool:
        """What a phase seems to lack may be in a file that it modifies, and that this tree does not have."""
        survey = self._survey
        made = {posixpath.basename(each.name) for each in survey.files if each.intent is Intent.CREATES}
        own = (each for each in survey.files if each.phase.order and each.phase.number == concern.phase)
        changed = {each.name for each in own if each.intent is Intent.CHANGES and SOURCE_FILE.search(each.name)}
        return any(
            not (posixpath.basename(name) in made or survey.matching(name) or survey.in_other_case(name))
            for name in changed - {concern.subject}
        )

    def _is_in_another_repository(self, concern: Concern) -> bool:
        """A path starts with a folder that is nowhere here, in a phase that speaks of a repository."""
        top, slash, _ = concern.subject.partition("/")
        if concern.check != MISSING_FILE.name or not slash or not top[:1].isalpha():
            return False
        is_here = any(f"/{top.lower()}/" in f"/{path.lower()}" for path in self._survey.repo.snapshot.files)
        return not is_here and any(_A_REPOSITORY.search(each.prose) for each in self._phases_of(concern))

    def _fixture_maker(self, concern: Concern) -> str:
        """Another plan that is yet to be carried out puts the fixture in a conftest.py."""
        paths = self._plans.paths_with(concern.subject) if concern.check == MISSING_FIXTURE.name else []
        rests = {path: self._survey.repo.text(path).partition("conftest.py")[2] for path in paths}
        return next((f"`{path}`" for path, rest in rests.items() if f"def {concern.subject}(" in rest), "")

    def _script_maker(self, concern: Concern) -> str:
        """Another plan shows a package.json that has the script."""
        key = f'"{concern.subject.rpartition(" ")[2]}":'
        paths = self._plans.paths_with(key) if concern.check == MISSING_SCRIPT.name else []
        folders = {posixpath.dirname(path) for path in self._survey.matching(self._survey.plan.main)}
        return next((f"`{path}`" for path in paths if posixpath.dirname(path) in folders), "")

    def _may_be_outside(self, concern: Concern) -> bool:
        """The plan names a folder from outside the repository, and nothing on this line ties it to the inside."""
        if self._is_in_another_repository(concern):
            return True
        if concern.check not in _NEED_A_PLACE or concern.is_slip:
            return False
        paths = (match["path"] for match in PATH.regex.finditer(concern.evidence.quote))
        is_inside = any("/" in path and path in self._survey.repo for path in paths)
        return not is_inside and bool(_OUTSIDE.search(self._survey.plan.text))

    def _sibling_maker(self, concern: Concern) -> str:
        """A phase's file that is reviewed alone builds on the files of the phases before it."""
        survey = self._survey
        own = _NUMBERED_PHASE.search(survey.plan.main)
        if not own or len(survey.plan.documents) > 1 or concern.is_slip:
            return ""
        folders = {posixpath.dirname(path) for path in survey.matching(survey.plan.main)}
        if not folders:
            return "an earlier phase's file" if int(own[1]) > 1 and not survey.is_brief else ""
        name = posixpath.basename(concern.subject).rpartition(" ")[2]
        stem = posixpath.splitext(name)[0] if PATH.fullmatch(name) else name.rpartition(".")[2]
        for path in sorted(path for path in survey.repo.snapshot.files if posixpath.dirname(path) in folders):
            other = _NUMBERED_PHASE.search(path)
            if other and int(other[1]) < int(own[1]) and stem in survey.repo.text(path):
                return f"`{path}`"
        return ""

    def _is_in_example(self, concern: Concern) -> bool:
        file, line, _ = concern.evidence
        said = (each for _, each in self._survey.plan.sentences() if each.file == file and each.line == line)
        if any(_MOTIVE.fullmatch(title) for each in said for title in each.headings[1:][-1:]):
            return not concern.is_slip
        for block in (block for phase in self._survey.plan.parts for block in phase.blocks):
            if block.holds(file, line):
                comment = re.match(r"\s*(?:#|//|--).*", block.text)
                labels = (block.lead, *block.headings[1:][-2:], comment[0] if comment else "")
                return any(_EXAMPLE.search(words_of(each)) for each in labels) or bool(_CONTRAST.search(block.text))
        return False

    def _is_allowed_for(self, concern: Concern) -> bool:
        file, line, quote = concern.evidence
        name = re.sub(r"\.\w{1,4}$", "", posixpath.basename(concern.subject)).rpartition(".")[2]
        for snippet in self._survey.snippets:
            if snippet.block.holds(file, line):
                return (
                    is_named_after(snippet, name) or is_to_be_checked(snippet) or bool(re.search(r"\s(?:#|//)", quote))
                )
        return False

    def _is_ordered_elsewhere(self, concern: Concern) -> bool:
        """By a section on the order, or by a checklist or a timeline that places the subject."""
        name = posixpath.splitext(posixpath.basename(concern.subject))[0]
        return any(
            _ORDER.search(title) or (_SCHEDULE.search(title) and name in sentence.text)
            for _, sentence in self._survey.plan.sentences()
            for title in sentence.headings[1:]
        )

    def _cites_elsewhere(self, concern: Concern) -> bool:
        survey, (file, line, _) = self._survey, concern.evidence
        mentions = (each for each in (*survey.files, *survey.names) if each.name.endswith(concern.subject))
        sentences = [each.sentence for each in mentions if each.sentence.file == file and each.sentence.line <= line]
        sections = set() if survey.is_brief else {each.headings for each in sentences}
        sentences += [each for _, each in survey.plan.sentences() if each.headings in sections]
        texts = {text for each in sentences for text in (each.paragraph, each.lead, *each.headings[1:])}
        return any(_ELSEWHERE.search(words_of(text)) for text in texts)

    def _other_maker(self, subject: str) -> str:
        """Plans often come as a series, in which each builds on those before it."""
        survey = self._survey
        subject = re.sub(r"^[.@/]+/|\.js$", "", subject)  # An import names a file by the end of its path.
        own = {line.strip() for each in survey.plan.documents.values() for line in each.lines}
        for path in self._plans.paths_with(max(re.findall(r"\w+", posixpath.basename(subject)), key=len, default="_")):
            text = survey.repo.text(path)
            is_kin = path in survey.plan.text or (not self._stands_alone and len(words(subject)) > 1)
            is_kin |= _comes_before(posixpath.basename(path), survey.plan.main)
            lines = (line for line in text.split("\n") if subject in line and line.strip() not in own)
            if is_kin and not all(map(_RELIES.search, lines)):
                return path
        return ""

    @cached_property
    def _plans(self) -> WordSearch:
        snapshot = self._survey.repo.snapshot
        return WordSearch(snapshot, [path for path in sorted(snapshot.files) if _PLAN_FILE.search(path)])
