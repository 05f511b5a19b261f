"""The whole report, for programs."""

from __future__ import annotations

import json
from typing import Any

from bughunt.planning.concern import Concern, Evidence
from bughunt.planning.mutations import mutations
from bughunt.reports.plan.report import PlanReport
from bughunt.reports.plan.text import remaining_risks

VERSION = 1


def render(report: PlanReport) -> str:
    def place(evidence: Evidence) -> dict[str, Any]:
        return {"path": report.path(evidence), "line": evidence.line, "quote": evidence.quote}

    def finding(each: Concern) -> dict[str, Any]:
        head = {"id": each.id, "rule": each.check, "axis": each.axis, "severity": each.severity.label}
        texts = {"title": each.title, "rationale": each.rationale, "suggested_fix": each.fix}
        related = {"related": [place(other) for other in each.related]}
        return head | {"phase": each.phase or None} | place(each.evidence) | texts | related

    survey = report.review.survey
    found = list(mutations(survey))
    document: dict[str, Any] = {
        "version": VERSION,
        "phases": [
            {"number": each.number or None, "title": each.title, "file": each.file} for each in survey.plan.phases
        ],
        "findings": [finding(each) for each in report.concerns],
        "accepted": [finding(each) | {"because": reason} for each, reason in report.accepted],
        "mutations": [each._asdict() | {"evidence": place(each.evidence)} for each in found],
        "skipped": [place(each) | {"reason": "does not parse"} for each in report.unread()],
        "remaining_risks": remaining_risks(report, found),
    }
    if report.hardened:
        done = report.hardened.done
        document["necessity"] = [
            each._asdict() | {"evidence": place(each.evidence), "need": each.need and place(each.need)}
            for each in report.additions
        ]
        document["pass"] = done._asdict() | {
            "open": [each.id for each in done.open],
            "resolved": [each.id for each in done.resolved],
            "accepted": list(done.accepted),
            "decided": [each.text for each in done.decided],
            "next": report.next_steps,
        }
    return json.dumps(document, indent=2) + "\n"
