"""The RCA_REPORT as text."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.investigation.records import RootCauseReport
from bughunt.reports.investigation import bullets, cited, document, field, problem_field


def render(report: RootCauseReport) -> str:
    preventions = (f"{each.name}: {each.prevention}" for each in report.safeguards if each.prevention)
    fields = (
        field("Mode", report.mode),
        problem_field(report.problem),
        field("Causal chain", lines=_chain(report)),
        field("Contributing factors", lines=bullets(map(cited, report.contributing_factors)), empty="none found"),
        field("Failed safeguards", lines=bullets(_safeguards(report))),
        field("Prevention", lines=bullets(preventions)),
        field("Further investigation required", lines=bullets(report.further_investigation_required)),
        field("Confidence", report.confidence),
        field("Decision", report.decision),
    )
    return document(report.report, fields)


def _chain(report: RootCauseReport) -> Iterator[str]:
    for number, link in enumerate(report.causal_chain, 1):
        yield f"{number}. {link.role.capitalize()}: {link.statement}"
        yield from bullets(map(cited, link.evidence), 2)


def _safeguards(report: RootCauseReport) -> Iterator[str]:
    for status in ("failed", "unknown", "not at fault"):
        for each in (each for each in report.safeguards if each.status == status):
            yield f"{each.name} [{status}]: {each.finding}" + (f" ({each.source})" if each.source else "")
