"""A phase changes production state, or does something irreversible, with no backout."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import Axis, Check, Concern
from bughunt.planning.hazards import Hazard, hazards_in
from bughunt.planning.plan import Phase
from bughunt.planning.snippets import BACKOUT
from bughunt.planning.survey import Survey

NO_BACKOUT = Check(
    "no-backout", Axis.ROLLBACK, Severity.HIGH, r"roll(ing)?[- ]?back|back[- ]?out|irreversib|revert|backup"
)
_COPY = r"back(ed|s)?[- ]?ups?|back \w+ up|snapshot|pg_dump"
_BACKUP = Pattern(rf"\b({_COPY})\b")
_SAFETY_NET = Pattern(rf"\b({_COPY}|restor\w+|feature flag|kill switch|reversible)\b")
_IN_CODE = Pattern(
    r"\bdef downgrade|\bdown\s*[(:=]|reverse_(sql|code)|--\W*(migrate:)?(down|rollback)|pg_dump|\bdowngrade\b"
)
_DENIED = Pattern(
    r"\b(no|without|cannot|can't|not)( \w+){0,2} (roll|back|revert|undo|reversib|restor)"
    r"|^(\w+ ?){1,2}:? ?(none|n/a|tbd|todo)\W*$"
)
_EMPTY = Pattern(r"\W*(none|n/a|tbd|todo|not (needed|possible|applicable))\W*$")
_CODE_ONLY = Pattern(
    r"[\w ]*:? ?(?:just |simply )?(?:`?git revert.*|revert (?:the |this )?(?:commit|pr|deploy\w*|code)\W*)"
)
_DISPOSABLE = Pattern(
    r"\b(?:disposable|throw-?away|re-?seed\w*|(?:demo|dev|test|seed)(?:[- ]only| data only)|pre-?launch"
    r"|no (?:real|live|production) (?:data|users|rows)|not (?:yet )?(?:in production|live|launched))\b"
)
_COPIES_FIRST = Pattern(r"\binsert into\b[^;]{0,500}?\bselect\b[^;]*;[^;]{0,200}?\bdrop (?:column|table)\b")
_COPIES_FROM = Pattern(r"\binsert into\b[^;]{0,500}?\bselect\b[^;]{0,1000}?\bfrom \W?(\w+)")
_PRECAUTIONS = Pattern(r"\b(?:safety|safeguards?)\b")
_OF_A_TRANSACTION = Pattern(r"\btransaction\b|\.rollback\(")


def missing_backouts(survey: Survey) -> Iterator[Concern]:
    for phase in survey.plan.english_phases:
        hazards = sorted(hazards_in(survey, phase), key=lambda hazard: -hazard.severity)
        if not hazards or any(BACKOUT.search(each.title) for each in survey.plan.phases):
            continue
        worst, ways = hazards[0], [*_backouts(phase), *_backouts(survey.plan.general)]
        # Reverting a commit brings no data back.
        if any(not (worst.is_irreversible and _CODE_ONLY.fullmatch(each)) for each in ways):
            continue
        # Another phase's backout undoes that phase. A backup may serve them all.
        others = [way for part in survey.plan.parts for way in _backouts(part)]
        is_spoken_of = any(map(_BACKUP.search, others)) if phase.ships_alone else bool(others)
        is_spoken_of |= any(_PRECAUTIONS.search(each.text) for _, each in survey.plan.sentences() if each.is_heading)
        final = {
            each.action: each for each in reversed(hazards) if each.is_irreversible and each.action != worst.action
        }
        first = _concern(survey, phase, worst, is_spoken_of)
        yield first
        # Each has an id of its own, so that to accept one is not to accept those that are added later.
        for hazard in reversed(final.values()):
            other = _concern(survey, phase, hazard, is_spoken_of)
            yield other._replace(subject=hazard.action, doubt=first.doubt or other.doubt)


def _concern(survey: Survey, phase: Phase, hazard: Hazard, is_spoken_of: bool) -> Concern:
    is_grave = hazard.severity >= Severity.HIGH and phase.ships_alone
    is_grave |= hazard.is_irreversible and not survey.plan.is_worklist
    return (
        NO_BACKOUT.at(
            hazard.evidence,
            phase.number,
            f"{phase.label} has no backout for {hazard.action}",
            f"If {hazard.action} goes wrong, {phase.label} gives no way back"
            + (
                ", and what it destroys or sends is gone for good."
                if hazard.is_irreversible
                else " to the state before."
            ),
            "Take a backup first and say how to restore it, or put the step off until the rest has proved itself."
            if hazard.is_irreversible
            else "Add a rollback section with the steps that undo it, and say when to use them.",
        )
        ._replace(severity=hazard.severity)
        .of_fault(phase.number)
        .doubted("the step may be routine, or easily undone", unless=is_grave and hazard.is_shown)
        .doubted("the plan speaks of a way back elsewhere", unless=not is_spoken_of)
        .doubted("the data is copied first", unless=not _is_copied(survey, phase, hazard.action))
        .doubted("the plan says that the data can be spared", unless=not _DISPOSABLE.search(survey.plan.text))
    )


def _is_copied(survey: Survey, phase: Phase, action: str) -> bool:
    """Just before it is dropped, or by an earlier phase that selects from what the action names."""
    earlier = "\n".join(each.text for each in survey.plan.phases[: phase.order - 1])
    sources = {name.lower() for name in _COPIES_FROM.regex.findall(earlier)}
    return bool(_COPIES_FIRST.search(phase.text) or sources.intersection(action.lower().split("`")))


def _backouts(part: Phase) -> Iterator[str]:
    """The sentences and blocks that give a way back."""
    for each in part.sentences:
        if each.is_heading or each.text.endswith(":") or _DENIED.search(each.text) or _EMPTY.match(each.text):
            continue
        is_labelled = any(map(BACKOUT.search, (*each.headings[1:], each.lead[:30], each.text[:12])))
        is_said = BACKOUT.search(each.text) and not _OF_A_TRANSACTION.search(each.text)
        if is_labelled or is_said or _SAFETY_NET.search(each.text):
            yield each.text
    for block in part.blocks:
        if _IN_CODE.search(block.text) or any(map(BACKOUT.search, (*block.headings[1:], block.lead))):
            yield block.text
