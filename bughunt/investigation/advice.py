"""What to do about a cause: the options, how to validate them, and who else must hear."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.investigation.case import Case
from bughunt.investigation.experiments.trials import runs_to_trust_a_pass
from bughunt.investigation.places import function_at
from bughunt.investigation.records import UNCOMMITTED, Claim, Fault, FixOption, Flakiness, Handoffs
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import language_of


def fix_options(case: Case, repo: Repo, fault: Fault | None, check: str) -> Iterator[FixOption]:
    """Safest first: a change that was seen to pass, then one that a rule prescribes, then the broad ones."""
    guilty = None if case.guilty and case.guilty.is_in_tests else case.guilty
    hunks = ", ".join(map(str, guilty.hunks)) if guilty else ""
    reach = "; ".join(dict.fromkeys(_reach(repo, hunk.path, hunk.function) for hunk in guilty.hunks)) if guilty else ""
    if guilty and guilty.undoing_passes:
        risk = "Low for this failure: the command passes with it undone. What the hunk was written for is lost."
        yield FixOption(f"Undo {hunks} of {guilty.name}", reach, risk, f"{check}, then the whole suite")
    if fault:
        function = function_at(repo, fault.path, fault.line)
        yield FixOption(
            f"At {fault.path}:{fault.line}: {fault.remedy}",
            _reach(repo, fault.path, function.name if function else ""),
            "Low: it is local. It has not been run.",
            f"{check}, and `bughunt scan {fault.path}` no longer reports {fault.rule}",
        )
    elif guilty and hunks:
        risk = "Medium: it is new code, and has not been run."
        yield FixOption(f"Correct the logic that {guilty.name} changed at {hunks}", reach, risk, check)
    if guilty and guilty.commit != UNCOMMITTED and guilty.total_hunks > len(guilty.hunks):
        yield FixOption(
            f"Revert {guilty.name}",
            f"All {guilty.total_hunks} hunks of the commit, and whatever was built on them",
            "High: it takes back changes that the failure does not need. It has not been run.",
            f"{check}, then the whole suite",
        )


def _reach(repo: Repo, path: str, function: str) -> str:
    if not function:
        return path
    users = [each for each in repo.mentioning(function, language_of(path)) if each != path]
    return f"`{function}` in {path}" + (f", which {len(users)} other file(s) name" if users else "")


def passing_check(case: Case, command: str | None) -> str:
    if command is None:
        return "A test with the failing input fails before the change and passes after"
    if case.reproduction and case.is_flaky:
        times = runs_to_trust_a_pass(case.reproduction.hits, case.reproduction.runs)
        return f"`{command}` passes {times} times in a row"
    return f"`{command}` passes"


def validation_plan(case: Case, check: str, recurrences: list[Claim]) -> Iterator[str]:
    if not case.is_reproduced:
        yield "Reproduce it before changing anything: give a failing command with --repro."
    yield f"{check}."
    if case.reproduction and case.reproduction.dependence:
        yield f"Check it on both sides of this: {case.reproduction.dependence}."
    yield "The whole suite passes, and `bughunt diff` reports nothing new."
    if recurrences:
        yield "Each other place listed under the `rca` recommendation is fixed or ruled out."


def flakiness_of(case: Case, fault: Fault | None) -> Flakiness | None:
    if not (case.reproduction and case.is_flaky):
        return None
    rate = case.reproduction.hits / case.reproduction.runs
    test = case.failure.test_name or "the failing check"
    if fault or case.guilty:
        cause = f"{fault.rule} at {fault.path}:{fault.line}" if fault else case.guilty and case.guilty.name
        retry = f"A retry would hide a real fault: {cause}."
    else:
        retry = "A retry may hide a real fault: nothing shows that the cause lies in the test and not in the code."
    values = f"the arguments and state at {case.origin}" if case.origin else "the inputs"
    extra = "".join(f" {signature.check}" for signature in case.signatures[:1])
    return Flakiness(
        f"Move {test} to a job that runs on every change and does not block, with a date to end that. Do not skip it.",
        f"{retry} At the rate seen, one retry lets {1 - rate * rate:.0%} of builds pass with the failure still there.",
        f"Log {values}, the random seed, the order of the tests, and the time and worker of each step.{extra}",
    )


def handoffs_of(case: Case | None, fault: Fault | None, leaks: list[Claim], recurrences: list[Claim]) -> Handoffs:
    handoffs = Handoffs([], [], [], [])
    if leaks:
        handoffs.security.append(
            "Rotate the secrets listed under Evidence, purge the log, and stop them being written."
        )
    if recurrences:
        handoffs.architecture.append("This is not an isolated fault. Run `bughunt rca`.")
    if case is None:
        return handoffs
    if case.failure.test:
        handoffs.tests.append(f"Keep {case.failure.test_name} as the regression test.")
    else:
        handoffs.tests.append(f"Add a test for: {fault.trigger if fault else case.failure.headline}")
    if fault and (fault.seam == "auth" or fault.rule.endswith("injection")):
        handoffs.security.append(f"{fault.path}:{fault.line} lets a caller do too much. Look for earlier use of it.")
    for signature in (each for each in case.signatures if each.handoff):
        team = handoffs.security if signature.handoff == "security" else handoffs.performance
        team.append(f"{signature.meaning}. {signature.check}")
    return handoffs
