"""A finding about a plan."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from bughunt.core.cache import digest
from bughunt.core.vocabulary import Severity

LONGEST_TITLE = 80
MAY_BE_HANDLED = "the plan or the code around it may provide for that in other words"
MAY_BE_UNCOMMITTED = "it may be part of work that is not committed"
BLOCKER = "imported-blocker"
"""The check's name for a finding that no acceptance can lift."""
_LONGEST_QUOTE = 160


class Axis(StrEnum):
    """In the order in which findings of one severity are reported."""

    ROLLBACK = "rollback"
    TESTS = "tests"
    DEPLOY_ORDER = "deploy-order"
    DEPENDENCIES = "dependencies"
    CONCURRENCY = "concurrency"
    OBSERVABILITY = "observability"
    CAPACITY = "capacity"
    CLAIMS = "claims"
    CODE = "code"
    IMPORTED = "imported"


class Evidence(NamedTuple):
    """`file` is the name of a file of the plan."""

    file: str
    line: int
    quote: str


class Concern(NamedTuple):
    """`subject` tells it from others of its check, and holds no line number, so that it survives edits."""

    check: str
    axis: Axis
    severity: Severity
    evidence: Evidence
    title: str
    rationale: str
    fix: str
    subject: str
    phase: str = ""
    """The phase's number."""
    cue: str = ""
    doubt: str = ""
    """What its check could not rule out. In a brief plan nothing is hidden, and it stands all the same."""
    is_slip: bool = False
    """Whether what is missing is there under a near name, or in another place."""
    faults: tuple[str, ...] = ()
    """Keys for what is to be mended. Findings that share one are reported as one."""
    related: tuple[Evidence, ...] = ()
    """The other places of the same fault."""
    members: tuple[Concern, ...] = ()
    """The findings that it reports as one, itself among them; empty if it is alone."""

    @property
    def parts(self) -> tuple[Concern, ...]:
        return self.members or (self,)

    def of_fault(self, *parts: object) -> Concern:
        return self._replace(faults=(*self.faults, repr((self.check, *parts))))

    def doubted(self, doubt: str, *, unless: object = False) -> Concern:
        return self if unless or self.doubt else self._replace(doubt=doubt)

    @property
    def id(self) -> str:
        return digest(self.check, self.phase, self.subject)[:8]

    @property
    def blocks(self) -> bool:
        return self.severity >= Severity.HIGH

    @property
    def rank(self) -> tuple[int, int, str, int]:
        return -self.severity, list(Axis).index(self.axis), self.evidence.file, self.evidence.line


class Check(NamedTuple):
    """`cue` matches the words in which a reviewer would name this fault. Without one, they name its subject."""

    name: str
    axis: Axis
    severity: Severity
    cue: str = ""

    def at(self, evidence: Evidence, phase: str, title: str, rationale: str, fix: str, subject: str = "") -> Concern:
        title = shortened(title[:1].upper() + title[1:], LONGEST_TITLE)
        rationale = rationale[:1].upper() + rationale[1:]
        return Concern(self.name, self.axis, self.severity, evidence, title, rationale, fix, subject, phase, self.cue)


def grouped(concerns: Iterable[Concern]) -> list[Concern]:
    """One finding for each fault, worst first."""
    first: dict[str, int] = {}
    groups: list[list[Concern]] = []
    for concern in sorted(concerns, key=lambda each: each.rank):
        at = next((first[key] for key in concern.faults if key in first), len(groups))
        groups += [[]] if at == len(groups) else []
        groups[at].append(concern)
        first |= {key: at for key in concern.faults if key not in first}
    return list(map(_as_one, groups))


def ungrouped(concerns: Iterable[Concern]) -> list[Concern]:
    return [part for each in concerns for part in each.parts]


def _as_one(group: list[Concern]) -> Concern:
    places = {place for each in group for place in (each.evidence, *each.related)} - {group[0].evidence}
    return group[0]._replace(related=tuple(sorted(places)), members=tuple(group) if group[1:] else ())


def shortened(text: str, length: int = _LONGEST_QUOTE) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def listed(names: list[str], most: int = 3) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f"`{name}`" for name in names[:most]) + rest
