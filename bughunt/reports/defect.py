"""The DEFECT_REPORT as text."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import asdict

from bughunt.investigation.records import Bisection, DefectReport, Evidence, FixOption, Hypothesis
from bughunt.reports.investigation import bullets, cited, document, field, problem_field

_MOST_CANDIDATES = 10


def render(report: DefectReport) -> str:
    severity = report.severity
    teams = asdict(report.handoffs).items()
    fields = (
        field("Mode", report.mode),
        problem_field(report.problem),
        field("Repro", _rate(report), _repro(report)),
        field("Evidence", lines=_evidence(report.evidence)),
        field("Hypotheses", lines=(line for pair in enumerate(report.hypotheses, 1) for line in _hypothesis(*pair))),
        field(
            "Likely cause", report.likely_cause.statement if report.likely_cause else "not established", _cause(report)
        ),
        field("Severity", cited(severity) if severity else "unknown"),
        field("Fix options", lines=(line for pair in enumerate(report.fix_options, 1) for line in _option(*pair))),
        field("Validation plan", lines=bullets(report.validation_plan)),
        field("Handoffs", lines=bullets(f"{team}: {' '.join(notes) or 'none'}" for team, notes in teams)),
        field("Decision", report.decision, _decision(report)),
    )
    return document(report.report, fields)


def _rate(report: DefectReport) -> str:
    repro = report.repro
    if not repro.runs:
        return repro.classification
    return f"{repro.classification} ({repro.reproduced} of {repro.runs} runs, {repro.reproduced / repro.runs:.0%})"


def _repro(report: DefectReport) -> Iterator[str]:
    repro = report.repro
    yield from bullets([f"Command: `{repro.command}`"] if repro.command else [])
    yield from bullets(repro.observations, 1)
    yield from bullets([f"Minimal repro (not run): `{repro.minimal_command}`"] if repro.minimal_command else [])
    if test := repro.generated_test:
        yield f"- Generated test (not run), for {test.path}:"
        yield from _code(test.text)
    if report.bisection:
        yield from _bisection(report.bisection)
    if flaky := report.flakiness:
        yield from bullets(
            (f"Quarantine: {flaky.quarantine}", f"Retry: {flaky.retry}", f"Next time: {flaky.log_next_time}")
        )


def _bisection(bisection: Bisection) -> Iterator[str]:
    result = bisection.guilty.name if bisection.guilty else "no commit is named"
    yield f"- Bisection from {bisection.good[:10]}, in {bisection.runs} runs: {result}"
    yield from bullets(bisection.observations, 1)
    if commits := bisection.candidates:
        more = ", …" if len(commits) > _MOST_CANDIDATES else ""
        yield f"  - it is one of {', '.join(each[:10] for each in commits[:_MOST_CANDIDATES])}{more}"


def _evidence(evidence: Evidence) -> Iterator[str]:
    groups = {"Facts": evidence.facts, "Assumptions": evidence.assumptions, "Findings": evidence.leaks}
    for name, claims in groups.items():
        if claims:
            yield f"- {name}"
            yield from bullets(map(cited, claims), 1)


def _hypothesis(number: int, hypothesis: Hypothesis) -> Iterator[str]:
    yield f"{number}. {hypothesis.statement} ({hypothesis.confidence})"
    yield from bullets((f"For: {cited(each)}" for each in hypothesis.supporting), 2)
    yield from bullets(
        [f"Against: {cited(each)}" for each in hypothesis.contradicting] or ["Against: nothing found"], 2
    )
    yield from bullets([f"To falsify: {hypothesis.falsify}"], 2)


def _cause(report: DefectReport) -> Iterator[str]:
    yield f"- Confidence: {report.likely_cause.confidence if report.likely_cause else 'Low'}"
    if guilty := report.guilty:
        yield f"- Guilty change: {guilty.name} {guilty.subject}".rstrip()
        for hunk in guilty.hunks:
            yield f"- Guilty hunk: {hunk}" + (f" in `{hunk.function}`" if hunk.function else "")
            yield from _code(hunk.diff)
        if guilty.hunks and not guilty.is_minimal:
            yield "- The search for a smaller set of hunks stopped at its limit."


def _code(text: str) -> list[str]:
    return ["", *(f"      {line.expandtabs(4)}".rstrip() for line in text.rstrip().split("\n"))]


def _option(number: int, option: FixOption) -> Iterator[str]:
    yield f"{number}. {option.action}"
    parts = (f"Blast radius: {option.blast_radius}", f"Risk: {option.risk}", f"Validation: {option.validation}")
    yield from bullets(parts, 2)


def _decision(report: DefectReport) -> Iterator[str]:
    groups = {
        "Conditions": report.conditions,
        "FurtherInvestigationRequired": report.further_investigation_required,
        "`bughunt rca` is recommended": list(map(cited, report.recurrences)),
    }
    for name, texts in groups.items():
        if texts:
            yield f"- {name}"
            yield from bullets(texts, 1)
