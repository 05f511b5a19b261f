"""The findings as one reviewer among several, in the shape that `--import` reads."""

from __future__ import annotations

import json
import re

from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import Concern
from bughunt.planning.plan import MAIN_FILE
from bughunt.planning.review import MALFORMED
from bughunt.reports.plan.report import PlanReport

_SPAN_OR_END = Pattern(r"`[^`]*`|(?<!\be\.g)(?<!\bi\.e)[.!?] (?=[A-Z`])", re.NOFLAG)


def render(report: PlanReport) -> str:
    return json.dumps({"persona": "reliability", "findings": [_finding(each) for each in report.concerns]}) + "\n"


def _finding(concern: Concern) -> dict[str, str]:
    file, line, _ = concern.evidence
    is_malformed = concern.check == MALFORMED.name
    rationale = _first_sentences(concern.rationale, 3)
    return {
        "title": concern.title,
        "severity": max(concern.severity, Severity.MEDIUM).label.title(),
        "target_phase": MAIN_FILE if is_malformed else file,
        "rationale": rationale if is_malformed else f"{rationale.rstrip('.')} ({file}:{line}).",
        "suggested_fix": _first_sentences(concern.fix, 2),
    }


def _first_sentences(text: str, most: int) -> str:
    ends = [each.start() + 1 for each in _SPAN_OR_END.regex.finditer(text) if each[0][0] != "`"]
    return text[: ends[most - 1]] if len(ends) >= most else text
