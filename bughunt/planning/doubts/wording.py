"""Words around a finding in a long plan that take it back."""

from __future__ import annotations

import posixpath
import re

from bughunt.core.pattern import Pattern
from bughunt.planning.concern import Axis, Concern
from bughunt.planning.mentions import words_of
from bughunt.planning.notes import is_named_after, is_to_be_checked
from bughunt.planning.survey import Survey

_EXAMPLE = Pattern(
    r"\b(?:examples?|e\.g|for instance|illustrat\w+|sketch|sample|conceptual\w*|directional|something like|roughly)\b"
    r"|^\W*(?:usage|option \w)\b|\b(?:skeleton|test structure)\b"
)
_MOTIVE = Pattern(r"\W*(?:why|motivation|examples?|use cases?|scenarios?|user stor(?:y|ies))\W*")
_CONTRAST = Pattern(r"(?m)^\s*(?:#|//|--)\s*(?:\u274c|\u2717|(?:bad|wrong)\b)")
_ORDER = Pattern(
    r"\b(?:(?:implementation|execution|build|task|work|recommended|suggested) (?:order|sequence)|order of|sequencing)\b"
)
_TO_BE_REPLACED = Pattern(r"\s*(?:#|//).*\b(?:note|todo|replace|adjust|adapt|verify|confirm|check|assum\w+)\b")
_SCHEDULE = Pattern(r"\b(?:checklist|timeline|schedule|roadmap)\b")


def doubt_from_wording(survey: Survey, concern: Concern) -> str:
    if not concern.is_slip and not all(each.is_english for each in survey.plan.numbered(concern.phase)):
        return "its phase is not in English, and may allow for it in words"
    if _is_in_example(survey, concern):
        return "it may only illustrate"
    if concern.axis in (Axis.CLAIMS, Axis.DEPLOY_ORDER) and _is_allowed_for(survey, concern):
        return "a comment or a note on the block may allow for it"
    if concern.axis is Axis.DEPLOY_ORDER and _is_ordered_elsewhere(survey, concern):
        return "the phases may be chapters, as another section gives the order of the work"
    return ""


def _is_in_example(survey: Survey, concern: Concern) -> bool:
    file, line, _ = concern.evidence
    said = (each for _, each in survey.plan.sentences() if each.file == file and each.line == line)
    if any(_MOTIVE.fullmatch(title) for each in said for title in each.headings[1:][-1:]):
        return not concern.is_slip
    for block in (block for phase in survey.plan.parts for block in phase.blocks):
        if block.holds(file, line):
            comment = re.match(r"\s*(?:#|//|--).*", block.text)
            labels = (block.lead, *block.headings[1:][-2:], comment[0] if comment else "")
            return any(_EXAMPLE.search(words_of(each)) for each in labels) or bool(_CONTRAST.search(block.text))
    return False


def _is_allowed_for(survey: Survey, concern: Concern) -> bool:
    file, line, quote = concern.evidence
    name = re.sub(r"\.\w{1,4}$", "", posixpath.basename(concern.subject)).rpartition(".")[2]
    snippet = next((each for each in survey.snippets if each.block.holds(file, line)), None)
    if snippet is None:
        return False
    above = survey.plan.documents[file].lines[line - 2]
    is_annotated = bool(re.search(r"\s(?:#|//)", quote) or _TO_BE_REPLACED.match(above))
    return is_annotated or is_named_after(snippet, name) or is_to_be_checked(snippet)


def _is_ordered_elsewhere(survey: Survey, concern: Concern) -> bool:
    """By a section on the order, or by a checklist or a timeline that places the subject."""
    name = posixpath.splitext(posixpath.basename(concern.subject))[0]
    return any(
        _ORDER.search(title) or (_SCHEDULE.search(title) and name in sentence.text)
        for _, sentence in survey.plan.sentences()
        for title in sentence.headings[1:]
    )
