"""What the defect report and the RCA report share: redaction, JSON, and the layout of a field."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from bughunt.investigation.records import Claim, DefectReport, Problem, RootCauseReport
from bughunt.investigation.secrets import Secrets
from bughunt.reports.terminal import printable

R = TypeVar("R", DefectReport, RootCauseReport)
_IDS = ("commit", "parent", "good", "candidates")


def redacted(report: R, secrets: Secrets) -> R:
    """Every text of the report passes through here, before any format is chosen."""

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if key in _IDS else clean(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(clean, value))
        return secrets.redacted(value) if isinstance(value, str) else value

    return msgspec.convert(clean(msgspec.to_builtins(report)), type(report))


def as_json(report: DefectReport | RootCauseReport) -> str:
    return json.dumps(msgspec.to_builtins(report), indent=2) + "\n"


def cited(claim: Claim) -> str:
    return f"{claim.text} ({claim.source})"


def bullets(texts: Iterable[str], depth: int = 0) -> list[str]:
    return [f"{'  ' * depth}- {text}" for text in texts]


def field(name: str, value: str = "", lines: Iterable[str] = (), empty: str = "none") -> str:
    below = list(lines)
    heading = f"{name}: {value or ('' if below else empty)}".rstrip()
    return "\n".join(map(printable, (heading, *below)))


def problem_field(problem: Problem) -> str:
    place = problem.path and problem.path + (f":{problem.line}" if problem.line else "")
    parts = {"Test": problem.test, "Raised at": place, "Expected": problem.expected}
    summary = problem.summary + (f" ({problem.source})" if problem.source else "")
    return field("Problem", summary, bullets(f"{name}: {value}" for name, value in parts.items() if value))


def document(heading: str, fields: Iterable[str]) -> str:
    return "\n\n".join((f"## {heading}", *fields)) + "\n"
