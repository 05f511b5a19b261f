"""What a run produces. These are plain values with no IR in them, so they cross processes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bughunt.core.vocabulary import Seam, Severity


class Location(NamedTuple):
    """Lines and columns count from 1, columns in code points. `end_column` is just past the end."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int


class Related(NamedTuple):
    location: Location
    note: str


class Suppression(NamedTuple):
    """A `bughunt: ignore[rules] reason` comment."""

    path: str
    line: int
    rules: tuple[str, ...]
    reason: str


class Reported(NamedTuple):
    rule: str
    seam: Seam
    severity: Severity
    location: Location
    message: str
    trigger: str
    remedy: str
    related: tuple[Related, ...]
    symbol: str
    subject: str
    shape: str
    """The statement with its variables' names erased, by which a finding is followed through renames."""
    examined: str
    """The file whose examination raised it."""
    suppression: Suppression | None
    fingerprint: str = ""

    @property
    def path(self) -> str:
        return self.location.path

    @property
    def line(self) -> int:
        return self.location.line


class Skipped(NamedTuple):
    path: str
    reason: str
    is_partial: bool = False


class Examination(NamedTuple):
    """One file's results. `seams` maps each seam to the reasons why the file is in it."""

    path: str
    findings: list[Reported]
    seams: dict[Seam, list[str]]
    crashes: list[str]
    skipped: Skipped | None = None
    left_out: str | None = None


class Outcome(NamedTuple):
    base: str | None
    head: str
    findings: list[Reported]
    """New and not silenced, worst first."""
    suppressed: list[Reported]
    known: list[Reported]
    """In the examined files, but at base too."""
    seams: dict[str, dict[Seam, list[str]]]
    """For each file that was checked."""
    skipped: list[Skipped]
    left_out: dict[str, str]
    """Tests, vendored, generated and minified files, with which of those each is."""
    crashes: list[str]
    accepted: list[Reported]
    """New, but in the baseline."""
    added_suppressions: list[Suppression]
    """Comments that the change adds, or puts in front of another finding."""
    fixed: Sequence[Reported] = ()
    """Findings that the change removes, located in the base's files."""

    @property
    def read_nothing(self) -> bool:
        return bool(self.skipped) and not self.seams

    def paths_by_seam(self) -> dict[Seam, list[str]]:
        grouped = {seam: [path for path, seams in self.seams.items() if seam in seams] for seam in Seam}
        return {seam: paths for seam, paths in grouped.items() if paths}


def without(findings: list[Reported], others: list[Reported]) -> list[Reported]:
    marks = {finding.fingerprint for finding in others}
    return [finding for finding in findings if finding.fingerprint not in marks]


def distinct_findings(examinations: Iterable[Examination], crashes: list[str]) -> list[Reported]:
    """Two files can raise one finding, as a SQL block and its caller do. Their crashes are added to `crashes`."""
    distinct: dict[object, Reported] = {}
    for examination in examinations:
        crashes += examination.crashes
        for finding in examination.findings:
            key = (finding.rule, finding.location, finding.subject)
            if key not in distinct or distinct[key].severity < finding.severity:
                distinct[key] = finding
    return list(distinct.values())


def restored(stored: list[Any]) -> Examination:
    """JSON turns each NamedTuple into a list; this turns them back."""
    path, findings, seams, crashes, skipped, left_out = stored
    reasons = {Seam(seam): why for seam, why in seams.items()}
    return Examination(path, [*map(_finding, findings)], reasons, crashes, skipped and Skipped(*skipped), left_out)


def _finding(stored: list[Any]) -> Reported:
    plain: dict[str, Any] = dict(zip(Reported._fields, stored, strict=True))
    plain["seam"], plain["severity"] = Seam(plain["seam"]), Severity(plain["severity"])
    plain["location"] = Location(*plain["location"])
    plain["related"] = tuple(Related(Location(*location), note) for location, note in plain["related"])
    plain["suppression"] = plain["suppression"] and Suppression(*plain["suppression"])
    return Reported(**plain)
