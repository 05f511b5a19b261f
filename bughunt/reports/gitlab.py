"""GitLab's Code Quality report."""

from __future__ import annotations

import json

from bughunt.core.cache import digest
from bughunt.core.vocabulary import Severity
from bughunt.reports import sentences
from bughunt.reports.report import Report

_LEVELS = {Severity.CRITICAL: "blocker", Severity.HIGH: "critical", Severity.MEDIUM: "major", Severity.LOW: "minor"}


def render(report: Report) -> str:
    issues = [
        _issue(f.rule, sentences.told(f, suggests=report.suggests), f.fingerprint, _LEVELS[f.severity], f.path, f.line)
        for f in report.outcome.findings
    ]
    issues += [
        _issue(each.kind, each.text, digest(*map(str, each)), "info", each.path, each.line)
        for each in sentences.notices(report)
    ]
    return json.dumps(issues, indent=2) + "\n"


def _issue(check: str, text: str, fingerprint: str, level: str, path: str, line: int) -> dict[str, object]:
    return {
        "description": text.replace("\n", " — "),
        "check_name": check,
        "fingerprint": fingerprint,
        "severity": level,
        "location": {"path": path, "lines": {"begin": line}},
    }
