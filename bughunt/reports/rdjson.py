"""reviewdog's diagnostic format. Its parser rejects unknown keys."""

from __future__ import annotations

import json

from bughunt.core.vocabulary import Severity
from bughunt.engine.results import Reported
from bughunt.reports import sentences
from bughunt.reports.columns import UTF_8_BYTES, columns_in, replaced_span
from bughunt.reports.report import Report

_LEVELS = {Severity.CRITICAL: "ERROR", Severity.HIGH: "ERROR", Severity.MEDIUM: "WARNING", Severity.LOW: "INFO"}
Json = dict[str, object]


def render(report: Report) -> str:
    diagnostics = [_finding(finding, report) for finding in report.outcome.findings]
    diagnostics += [
        _diagnostic(each.kind, each.text, "INFO", each.path, {"start": {"line": each.line}})
        for each in sentences.notices(report)
    ]
    return json.dumps({"source": {"name": "bughunt"}, "diagnostics": diagnostics}, indent=2) + "\n"


def _finding(finding: Reported, report: Report) -> Json:
    place = finding.location
    start, end = columns_in(UTF_8_BYTES, place, report.repo.snapshot)
    span: Json = {"start": {"line": place.line, "column": start}, "end": {"line": place.end_line, "column": end}}
    text = sentences.told(finding, suggests=report.suggests)
    return _diagnostic(finding.rule, text, _LEVELS[finding.severity], place.path, span) | _suggestions(finding, report)


def _suggestions(finding: Reported, report: Report) -> Json:
    """A suggestion can only change the diagnostic's own file."""
    edits = report.edits.get(finding.fingerprint, ())
    if not edits or any(edit.path != finding.path for edit in edits):
        return {}
    suggestions = []
    for edit in edits:
        start, end = (
            {"line": line, "column": at} for line, at in replaced_span(edit, UTF_8_BYTES, report.repo.snapshot)
        )
        suggestions.append({"range": {"start": start, "end": end}, "text": edit.text})
    return {"suggestions": suggestions}


def _diagnostic(code: str, text: str, level: str, path: str, span: Json) -> Json:
    return {"message": text, "location": {"path": path, "range": span}, "severity": level, "code": {"value": code}}
