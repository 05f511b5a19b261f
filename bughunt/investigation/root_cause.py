"""From a defect report to why the fault got through."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.investigation.examiner import Examiner
from bughunt.investigation.records import (
    Claim,
    Confidence,
    Decision,
    DefectReport,
    Link,
    Recurs,
    RootCauseReport,
    Safeguard,
)
from bughunt.investigation.safeguards.linting import lint_safeguards
from bughunt.investigation.safeguards.scene import scene_of
from bughunt.investigation.safeguards.testing import testing_safeguards
from bughunt.investigation.safeguards.type_checks import type_safeguard
from bughunt.resolve.repo import Repo
from bughunt.snapshots.workspace import Workspace

_BEYOND_THE_REPOSITORY = {
    "Review": "Whether the change was reviewed, and what the review raised.",
    "Alerts": "Whether an alert fired, and how long the failure went unnoticed.",
}
_LARGE_CHANGE = 20


def root_cause_report(
    workspace: Workspace, today: Repo, examiner: Examiner, defect: DefectReport, mode: str
) -> RootCauseReport:
    cause = defect.likely_cause
    missing, decision = list(defect.further_investigation_required), defect.decision
    safeguards: list[Safeguard] = []
    if cause is None:
        decision = Decision.BLOCK  # With no cause, nothing can be said to have failed to stop it.
    else:
        scene = scene_of(workspace, today, defect)
        if defect.guilty and not defect.guilty.is_in_tests and scene.guilty is None:
            missing.append(f"The history: {defect.guilty.name} or its parent is not in this repository. Fetch it.")
            decision = Decision.REVISE
        safeguards = [*testing_safeguards(scene), *lint_safeguards(scene, examiner), type_safeguard(scene)]
    safeguards += [Safeguard(name, "unknown", "The repository cannot show it.") for name in _BEYOND_THE_REPOSITORY]
    missing += [f"A check that could not be made: {gap}" for gap in examiner.gaps]
    return RootCauseReport(
        mode=mode,
        problem=defect.problem,
        causal_chain=list(_chain(defect)),
        contributing_factors=list(_factors(defect)),
        safeguards=safeguards,
        further_investigation_required=[*missing, *_BEYOND_THE_REPOSITORY.values()],
        confidence=cause.confidence if cause else Confidence.LOW,
        decision=decision,
    )


def _chain(defect: DefectReport) -> Iterator[Link]:
    """A link with no evidence is said to be unknown."""
    cause, problem, repro = defect.likely_cause, defect.problem, defect.repro
    fault = cause.fault if cause else None
    runs = [Claim(f"It failed in {repro.reproduced} of {repro.runs} runs", "runs")] if repro.reproduced else []
    if fault:
        yield Link(
            "condition", fault.trigger, [Claim(f"The trigger of {fault.rule}", f"{fault.path}:{fault.line}"), *runs]
        )
    elif runs:
        special = repro.classification in (Recurs.ENVIRONMENT, Recurs.DATA)
        detail = f" ({'; '.join(repro.observations)})" if special else ""
        yield Link("condition", f"The input of {problem.test or f'`{repro.command}`'}{detail}", runs)
    else:
        yield Link("condition", "Unknown", [])
    likeliest = next((each for each in defect.hypotheses if cause and each.statement == cause.statement), None)
    if likeliest and (fault or defect.guilty):
        yield Link("mechanism", likeliest.statement, [each for each in likeliest.supporting if each.source != "runs"])
    else:
        yield Link("mechanism", "Unknown", [])
    if problem.source:
        where = f", at {problem.path}:{problem.line}" if problem.path and problem.line else ""
        yield Link("effect", f"{problem.summary}{where}", [Claim("The error as it was written", problem.source)])
    else:
        yield Link("effect", "Unknown", [])


def _factors(defect: DefectReport) -> Iterator[Claim]:
    guilty, repro = defect.guilty, defect.repro
    if guilty and guilty.total_hunks >= _LARGE_CHANGE:
        yield Claim(f"The fault was {len(guilty.hunks)} of {guilty.total_hunks} hunks in one change", guilty.name)
    if 0 < repro.reproduced < repro.runs:
        yield Claim(f"It fails only in some runs ({repro.reproduced} of {repro.runs}), so one pass can miss it", "runs")
    if repro.classification in (Recurs.ENVIRONMENT, Recurs.DATA):
        yield Claim(f"It is {repro.classification}: {'; '.join(repro.observations)}", "runs")
    yield from defect.recurrences
    yield from defect.evidence.leaks
