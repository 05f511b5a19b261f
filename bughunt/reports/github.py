"""Workflow commands that GitHub Actions shows as annotations, then the text report for the job's log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from bughunt.core.naming import counted
from bughunt.core.vocabulary import Severity
from bughunt.reports import sentences, text
from bughunt.reports.report import Report
from bughunt.reports.terminal import printable

_SHOWN_PER_LEVEL = 10  # GitHub silently drops the rest of a step's annotations.
_LONGEST_MESSAGE = 4096
_LEVELS = {Severity.CRITICAL: "error", Severity.HIGH: "error", Severity.MEDIUM: "warning", Severity.LOW: "notice"}


def render(report: Report) -> str:
    counts: Counter[str] = Counter()
    lines = []
    for level, line in _annotations(report):
        counts[level] += 1
        lines += [line] if counts[level] <= _SHOWN_PER_LEVEL else []
    if dropped := counts.total() - len(lines):
        lines.append(
            f"{counted(dropped, 'annotation')} left out: GitHub shows ten of each level. All are listed below."
        )
    return "\n".join([*lines, text.render(report._replace(shows_all=True))])


def command(level: str, message: str, **properties: object) -> str:
    fields = (
        f"{key}={_encoded(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::{level} {','.join(fields)}::{_encoded(message, _LONGEST_MESSAGE)}"


def _encoded(value: str, longest: int | None = None) -> str:
    return "\n".join(map(printable, value.split("\n")))[:longest].replace("%", "%25").replace("\n", "%0A")


def _annotations(report: Report) -> Iterator[tuple[str, str]]:
    """Worst first, and before all else that the run is incomplete."""
    if crashes := report.outcome.crashes:
        yield "error", command("error", "\n".join(crashes), title="bughunt: incomplete")
    for finding in report.outcome.findings:
        place, level = finding.location, _LEVELS[finding.severity]
        columns = {"col": place.column, "endColumn": place.end_column} if place.line == place.end_line else {}
        message = sentences.told(finding, suggests=report.suggests)
        title = f"bughunt: {finding.rule} ({finding.severity.label})"
        yield (
            level,
            command(level, message, file=place.path, line=place.line, endLine=place.end_line, **columns, title=title),
        )
    for notice in sentences.notices(report):
        level = "notice" if notice.kind == sentences.SIBLING else "warning"
        yield (
            level,
            command(level, notice.text, file=notice.path, line=notice.line, title=f"bughunt: {notice.kind}"),
        )
