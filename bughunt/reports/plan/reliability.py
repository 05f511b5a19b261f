"""The findings as one reviewer among several, in the shape that `--import` reads."""

from __future__ import annotations

import json

from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import Concern
from bughunt.planning.plan import MAIN_FILE
from bughunt.planning.review import MALFORMED
from bughunt.reports.plan.report import PlanReport


def render(report: PlanReport) -> str:
    return json.dumps({"persona": "reliability", "findings": [_finding(each) for each in report.concerns]}) + "\n"


def _finding(concern: Concern) -> dict[str, str]:
    file, line, _ = concern.evidence
    is_malformed = concern.check == MALFORMED.name
    return {
        "title": concern.title,
        "severity": max(concern.severity, Severity.MEDIUM).label.title(),
        "target_phase": MAIN_FILE if is_malformed else file,
        "rationale": concern.rationale if is_malformed else f"{concern.rationale.rstrip('.')} ({file}:{line}).",
        "suggested_fix": concern.fix,
    }
