"""Which of an earlier pass's findings a present one is. An id holds a phase's number, and authors renumber phases."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from bughunt.core.pattern import Pattern
from bughunt.planning.concern import Axis, Concern

_NUMBERED_PHASE = Pattern(r"\b(phase|milestone|stage|task|step|part|pr)[ -]*#?(?:\d[\w.]*|(?-i:[A-Z]{1,4})\b)")


def earlier_selves(present: Sequence[Concern], earlier: Iterable[Concern]) -> dict[str, Concern]:
    """By present id. Each earlier finding is given to one, by the strongest likeness first."""
    left = {each.id: each for each in earlier}
    found: dict[str, Concern] = {}
    for likeness in (_in_place, _on_its_line, _by_id):
        candidates = {key: each for each in left.values() if (key := likeness(each))}
        for concern in present:
            if concern.id not in found and (before := candidates.pop(likeness(concern), None)):
                found[concern.id] = left.pop(before.id)
    return found


def is_unchanged(concern: Concern, before: Concern) -> bool:
    """Whether it has the same line, or the same id and title. If not, it may be about another step."""
    (title, quote), (old_title, old_quote) = _wording(concern), _wording(before)
    return quote == old_quote or (concern.id == before.id and title.lower() == old_title.lower())


def _in_place(concern: Concern) -> tuple[str, ...]:
    return concern.id, *_wording(concern)


def _on_its_line(concern: Concern) -> tuple[str, ...]:
    """An imported finding has no line of its own."""
    return () if concern.axis is Axis.IMPORTED else (concern.check, *_wording(concern))


def _by_id(concern: Concern) -> tuple[str, ...]:
    return (concern.id,)


def _wording(concern: Concern) -> tuple[str, str]:
    title, quote = (_NUMBERED_PHASE.regex.sub(r"\1", each) for each in (concern.title, concern.evidence.quote))
    return title, quote
