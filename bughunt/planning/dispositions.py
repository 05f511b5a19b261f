"""Findings that a plan's Red Team Review section has already accepted or rejected."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.planning.concern import BLOCKER, Concern
from bughunt.planning.document import CELL
from bughunt.planning.plan import Plan

_VERDICT = r"\b(?:accept(?:ed)?|reject(?:ed)?|won'?t ?fix|dismissed|declined)\b"
_DECIDED = Pattern(_VERDICT)
_PUT_OFF = Pattern(
    rf"(?:\b(?:not|never|cannot|before|until|if|whether|may|might)|n't)(?: (?:yet|we|i|to|be|been|it|is)){{0,3}} "
    rf"{_VERDICT}(?: or {_VERDICT})?|{_VERDICT}\?"
)
_VERDICT_COLUMN = Pattern(r"disposition|decision|status|verdict|resolution|outcome")
_OTHER_COLUMN = Pattern(r"rationale|reason|why|notes?|severity|reviewer")
_REFUTED = Pattern(r"\b(?:reject(?:ed)?|dismissed|declined)\b")
_PHASE = Pattern(r"\bphase[ -]?0*(\d+(?:[a-z]\b|\.\d+)?)")
_FILLER = Pattern(r"an?|the|is|are|has|have|not?|of|for|in|on|to|with|and|or|that|which|its?|phase|plan|\d+")


class Disposition(NamedTuple):
    """`finding` is the row without its verdict and reasons, and `text` all of it."""

    finding: str
    text: str

    def covers(self, concern: Concern) -> bool:
        if concern.check == BLOCKER and not self._is_rejection:
            return False
        if concern.id in self.text:
            return True
        phases = set(_PHASE.regex.findall(self.finding.lower()))
        if phases and concern.phase and phases.isdisjoint((concern.phase, re.split(r"\D", concern.phase)[0])):
            return False
        own = f"{concern.title} {concern.rationale} {concern.evidence.quote} {concern.subject}".lower()
        named = [name.lower().removesuffix("()") for name in re.findall(r"`([^`]+)`", self.finding)]
        if named and not any(name in own for name in named):
            return False
        if concern.check in self.finding or (concern.cue and re.search(concern.cue, self.finding, re.IGNORECASE)):
            return True
        title, said = _content(concern.title), _content(self.finding)
        if not concern.cue and concern.subject:
            name = re.escape(concern.subject.rpartition("/")[2])
            return bool(re.search(rf"(?<!\w){name}(?!\w)", self.finding, re.IGNORECASE))
        return bool(title) and len(title & said) * 3 >= len(title) * 2

    @property
    def _is_rejection(self) -> bool:
        """The finding's own words may hold a verdict too, as in "an expired token is accepted"."""
        said, own = _DECIDED.regex.findall(self.text), _DECIDED.regex.findall(self.finding)
        return bool(said) and all(map(_REFUTED.match, said[len(own) :] or said[-1:]))


def dispositions(plan: Plan) -> Iterator[Disposition]:
    for sentence in plan.review:
        if CELL not in sentence.lead:
            labels = (sentence.paragraph, sentence.lead[:30], sentence.headings[-1])
            if any(map(_is_decided, labels)) and not sentence.text.endswith(":"):
                title = sentence.headings[-1] if _VERDICT_COLUMN.match(sentence.text) else ""
                yield Disposition(f"{title} {sentence.paragraph}", sentence.paragraph)
            continue
        cells = list(zip(sentence.lead.split(CELL), sentence.text.split(CELL), strict=False))
        verdicts = [cell for column, cell in cells if _VERDICT_COLUMN.search(column)]
        if any(map(_is_decided, verdicts or [cell for _, cell in cells if len(cell) < 20])):
            kept = (
                f"phase {cell}" if column.lower() == "phase" else cell
                for column, cell in cells
                if not _VERDICT_COLUMN.search(column) and not _OTHER_COLUMN.search(column)
            )
            yield Disposition(" ".join(kept), sentence.text)


def _is_decided(text: str) -> bool:
    return bool(_DECIDED.search(_PUT_OFF.regex.sub("", text)))


def _content(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text) if not _FILLER.fullmatch(word)}
