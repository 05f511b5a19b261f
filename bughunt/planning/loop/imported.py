"""Other reviewers' findings, in the shape that `--format reliability` prints."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any, NamedTuple

from bughunt.core.errors import CouldNotCheck
from bughunt.core.naming import did_you_mean
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import BLOCKER, Axis, Check, Concern, Evidence
from bughunt.planning.plan import MAIN_FILE, Plan

_SEVERITIES = {
    **dict.fromkeys(("blocker", "critical"), Severity.CRITICAL),
    **dict.fromkeys(("major", "high"), Severity.HIGH),
    **dict.fromkeys(("minor", "medium"), Severity.MEDIUM),
    "nit": Severity.LOW,
}
_FIELDS = ("title", "severity", "target_phase", "rationale", "suggested_fix")


class Opinion(NamedTuple):
    """All that one reviewer now finds: what it found earlier and leaves out is resolved."""

    persona: str
    concerns: list[Concern]


def read_opinion(name: str, text: str, plan: Plan) -> Opinion:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CouldNotCheck(f"{name} is not valid JSON: {error}.") from None
    persona, findings = (document.get(key) for key in ("persona", "findings")) if isinstance(document, dict) else (0, 0)
    if not isinstance(persona, str) or not persona.strip() or not isinstance(findings, list):
        raise CouldNotCheck(f'{name} must be an object with a "persona" and a list of "findings".')
    persona = _one_line(persona).lower()
    concerns = [_concern(f"finding {n} of {name}", each, persona, plan) for n, each in enumerate(findings, 1)]
    # Two findings may share a title, and then their rationales tell them apart.
    uses = Counter(each.id for each in concerns)
    apart = [
        each._replace(subject=f"{each.subject}\n{each.rationale}") if uses[each.id] > 1 else each for each in concerns
    ]
    return Opinion(persona, apart)


def persona_of(concern: Concern) -> str | None:
    return concern.subject.partition("\n")[0] if concern.axis is Axis.IMPORTED else None


def _one_line(text: str) -> str:
    """Text that was cut to a length may end in half of an emoji, which cannot be encoded."""
    return " ".join(text.encode(errors="replace").decode().split())


def _concern(place: str, finding: Any, persona: str, plan: Plan) -> Concern:
    for field in _FIELDS:
        if not isinstance(finding, dict) or not isinstance(finding.get(field), str) or not finding["title"].strip():
            raise CouldNotCheck(f"{place} has no text under `{field}`.")
    title, level, target, rationale, fix = (_one_line(finding[field]) for field in _FIELDS)
    if level.lower() not in _SEVERITIES:
        raise CouldNotCheck(f"{place} has the severity `{level}`. Use one of {', '.join(_SEVERITIES)}.")
    files = {MAIN_FILE: plan.main} | {each.lower(): each for each in plan.documents}
    if (file := files.get(target.lower())) is None:
        raise CouldNotCheck(
            f"{place} is about `{target}`, which is not in the plan.{did_you_mean(target, plan.documents)}"
        )
    headings = plan.documents[file].headings if file in plan.documents else []
    evidence = Evidence(file, headings[0].line, headings[0].title) if headings else Evidence(file, 1, "")
    phase = next((each.number for each in plan.phases if each.file == file != plan.main), "")
    check = Check(
        BLOCKER if level.lower() == "blocker" else "imported", Axis.IMPORTED, _SEVERITIES[level.lower()], "(?!)"
    )
    return check.at(evidence, phase, title, rationale, fix, f"{persona}\n{title.lower()}")
