"""Whether the evidence is enough to act on and, where it is not, exactly what is missing."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.investigation.case import Case
from bughunt.investigation.experiments.reproduction import Reproduction
from bughunt.investigation.logs.reader import Log
from bughunt.investigation.records import Claim, Confidence, Decision, Fault, LikelyCause
from bughunt.snapshots.kinds import is_test

_COMMAND = "A command that shows the failure, given with --repro."


def decision_on(case: Case, cause: LikelyCause | None, conditions: list[str]) -> Decision:
    if cause is None:
        return Decision.REVISE if case.is_reproduced and case.origin else Decision.BLOCK
    if cause.confidence is Confidence.MEDIUM:
        return Decision.REVISE
    return Decision.WITH_CONDITIONS if conditions else Decision.PROCEED


def conditions_of(case: Case, cause: LikelyCause | None, leaks: list[Claim]) -> Iterator[str]:
    if cause and cause.confidence is Confidence.HIGH:
        yield "The cause is not proven: show that the fix alone turns a failing run into a pass."
    if cause and case.is_flaky:
        yield "The failure is not steady: one pass proves nothing, so repeat the validation."
    if case.guilty and case.guilty.undoing_passes is False:
        yield "Undoing the hunks alone does not give a pass: other changes build on them, or add a fault."
    if leaks:
        yield "Rotate the leaked secrets."


def severity_of(case: Case, fault: Fault | None) -> Claim | None:
    """On the scale of the rules: high is a crash or a wrong result, and medium needs load or concurrency."""
    if fault:
        return Claim(fault.severity, f"the rule {fault.rule}")
    if case.is_flaky or (case.is_reproduced and case.reproduction and case.reproduction.dependence):
        return Claim("medium", "it fails only under some conditions")
    if case.is_reproduced:
        return Claim("high", "it fails on every run")
    if case.origin and not is_test(case.origin.path):
        return Claim("high", f"an error escaped at {case.origin}")
    return None


def missing_without_failure(log: Log | None, reproduction: Reproduction | None) -> Iterator[str]:
    where = f"{log.name} has none" if log else "no log was given"
    yield f"A stack trace, a failing test's output or a database error: {where}."
    if reproduction is None:
        yield _COMMAND
    else:
        yield f"A command that fails: {'; '.join(reproduction.observations)}."


def missing_in(case: Case, cause: LikelyCause | None, expected: str | None, command: str | None) -> Iterator[str]:
    if cause and cause.confidence is Confidence.CONFIRMED:
        return
    if not case.places:
        files = [frame.file for each in case.failure.chain for frame in each.frames]
        why = f"none of its {len(files)} is, the innermost being {files[0]}" if files else "the failure has no stack"
        yield f"A frame in this repository: {why}."
    if stale := next((place for place in case.places if place.is_stale), None):
        yield f"The revision that wrote the log: {stale.path} no longer has the logged line."
    if case.reproduction is None:
        yield _COMMAND if command is None else f"A run of the failing test: try --repro with `{command}`."
    elif not case.is_reproduced:
        seen = "; ".join(case.reproduction.observations)
        yield f"A command or setup that gives the logged failure: of {case.reproduction.runs} runs, {seen}."
    if case.bisection is None:
        yield "A revision where it worked, given with --good, to bisect from."
    elif case.guilty and case.guilty.is_in_tests:
        yield "Whether the changed test is right and, if it is, a revision where it passes, given with --good."
    elif case.bisection.obstacle:
        yield case.bisection.obstacle
        if command and case.is_reproduced:
            yield f"If other tests are in the way, a bisection with this one alone: `{command}`."
    if expected is None and not case.failure.test:
        yield "What should have happened, given with --expected."
