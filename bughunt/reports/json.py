"""The JSON report of the command contract."""

from __future__ import annotations

import json

from bughunt.engine.results import Reported
from bughunt.engine.saved import REPORT_VERSION
from bughunt.reports.report import Report


def render(report: Report) -> str:
    outcome, tree = report.outcome, report.tree
    document = {
        "version": REPORT_VERSION,
        "compared": {"base": outcome.base, "head": outcome.head},
        "seams": outcome.paths_by_seam(),
        "findings": [finding_object(finding, suggests=report.suggests) for finding in outcome.findings],
        "fixed": [finding_object(finding, suggests=False) for finding in outcome.fixed],
        "siblings": [
            {
                "rule": each.rule,
                "path": each.location.path,
                "line": each.location.line,
                "message": each.message,
                "shares": each.shares,
                "fixed": {"path": each.fixed_at.path, "line": each.fixed_at.line},
            }
            for each in report.siblings
        ],
        "skipped": [{"path": each.path, "reason": each.reason} for each in outcome.skipped],
        "left_out": [{"path": path, "reason": reason} for path, reason in outcome.left_out.items()],
        "suppressed": len(outcome.suppressed),
        "suppressions_added": [each._asdict() for each in outcome.added_suppressions],
        "in_baseline": len(outcome.accepted),
        "since_last_run": report.delta._asdict() if report.delta and report.has_previous else None,
        "notes": report.notes,
        "errors": outcome.crashes,
        "tree": tree and {"clean": tree.clean, "unchanged": tree.unchanged},
    }
    return json.dumps(document, indent=2) + "\n"


def finding_object(finding: Reported, *, suggests: bool) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "seam": finding.seam,
        "severity": finding.severity.label,
        "path": finding.path,
        "line": finding.line,
        "end_line": finding.location.end_line,
        "column": finding.location.column,
        "message": finding.message,
        "trigger": finding.trigger,
        **({"remedy": finding.remedy} if suggests else {}),
        "related": [{"path": place.path, "line": place.line, "note": note} for place, note in finding.related],
        "fingerprint": finding.fingerprint,
    }
