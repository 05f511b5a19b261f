"""One investigation from start to end: choose the failure, run the experiments, weigh the evidence, report."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from bughunt.investigation import advice, decision, evidence, recurrence
from bughunt.investigation.case import Case
from bughunt.investigation.examiner import Examiner
from bughunt.investigation.experiments.bisection import Bisector
from bughunt.investigation.experiments.reproduction import Reproducer, Reproduction
from bughunt.investigation.experiments.runner import Runner
from bughunt.investigation.experiments.sandbox import throwaway_copy
from bughunt.investigation.experiments.trials import Trials
from bughunt.investigation.failures import Failure
from bughunt.investigation.history import change_of
from bughunt.investigation.hypotheses import fault_of, hypotheses_of
from bughunt.investigation.logs.reader import Log
from bughunt.investigation.minimal_repro import generated_test, single_test_command
from bughunt.investigation.places import Places
from bughunt.investigation.records import (
    Bisection,
    Claim,
    Confidence,
    Decision,
    DefectReport,
    Evidence,
    Fault,
    LikelyCause,
    Problem,
    Recurs,
    Repro,
)
from bughunt.investigation.secrets import Secrets
from bughunt.investigation.signatures import signatures_of
from bughunt.investigation.suspects import suspects_of
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import is_test
from bughunt.snapshots.workspace import Workspace


class Request(NamedTuple):
    log: Log | None
    expected: str | None
    command: str | None
    runs: int
    seconds: float
    good: str | None
    """A commit id."""


class Inquiry:
    def __init__(
        self, workspace: Workspace, repo: Repo, examiner: Examiner, secrets: Secrets, request: Request
    ) -> None:
        self._workspace = workspace
        self._repo = repo
        self._examiner = examiner
        self._secrets = secrets
        self._request = request
        self._places = Places(repo)

    def report(self, progress: Callable[[], object]) -> DefectReport:
        """`progress` is called before each run of the command."""
        log = self._request.log
        logged = sorted(log.failures if log else (), key=lambda each: (not self._places.of(each), not each.test))
        reproduction, bisection = self._experiments(logged, progress)
        failure = (reproduction and reproduction.failure) or next(iter(logged), None)
        report = self._blocked(reproduction, bisection)
        if failure:
            self._fill(report, self._case(failure, bool(logged), reproduction, bisection))
        report.evidence.assumptions += [Claim(f"Not checked: {gap}", "rules") for gap in self._examiner.gaps]
        for source in self._secrets.unsearched:
            report.evidence.assumptions.append(Claim("Only its first suspect lines were searched for secrets", source))
        if (tree := self._workspace.check_tree()) and not tree.unchanged:
            report.evidence.facts.append(Claim("The work tree changed while this ran", "git status"))
        return report

    def _experiments(
        self, logged: list[Failure], progress: Callable[[], object]
    ) -> tuple[Reproduction | None, Bisection | None]:
        request = self._request
        if request.command is None:
            return None, None
        with throwaway_copy(self._workspace) as sandbox:
            runner = Runner(sandbox, request.command, request.seconds, self._secrets, progress)
            reproduction = Reproducer(runner, self._places).reproduce(logged, request.runs)
            if request.good is None:
                return reproduction, None
            if (seen := reproduction.seen) is None:
                obstacle = "The failure in the copy of today's tree, without which there is nothing to bisect."
                return reproduction, Bisection(request.good, 0, obstacle=obstacle)
            involved = {place.path for place in self._places.of(seen)} | set(filter(None, [self._test_file(seen)]))
            bisector = Bisector(self._workspace, self._repo.snapshot, Trials(runner, reproduction, seen), involved)
            return reproduction, bisector.bisect(request.good)

    def _test_file(self, failure: Failure) -> str | None:
        from_stack = (
            place.path for place in reversed(self._places.of(failure)) if failure.test and is_test(place.path)
        )
        return self._places.file(failure.test_file) or next(from_stack, None)

    def _case(
        self, failure: Failure, is_logged: bool, reproduction: Reproduction | None, bisection: Bisection | None
    ) -> Case:
        log = self._request.log.name if self._request.log and is_logged else None
        places, test_file = self._places, self._test_file(failure)
        return Case(
            failure,
            log,
            places.of(failure),
            places.origin(failure),
            test_file,
            signatures_of(failure),
            reproduction,
            bisection,
        )

    def _blocked(self, reproduction: Reproduction | None, bisection: Bisection | None) -> DefectReport:
        """The report as it stands with no failure to go on."""
        request = self._request
        steps = {
            "log analysis": request.log,
            "reproduction": reproduction,
            "bisection": bisection and bisection.runs,
        }
        leaks = list(evidence.leaks_of(self._secrets))
        repro = Repro(Recurs.NOT_TRIED)
        if reproduction:
            repro = Repro(
                reproduction.recurs, request.command, reproduction.runs, reproduction.hits, reproduction.observations
            )
        return DefectReport(
            mode=f"investigate ({', '.join(step for step, done in steps.items() if done) or 'no evidence given'})",
            problem=Problem("No failure was found", request.expected),
            repro=repro,
            bisection=bisection,
            flakiness=None,
            evidence=Evidence([], [], leaks),
            hypotheses=[],
            likely_cause=None,
            severity=None,
            fix_options=[],
            validation_plan=[],
            handoffs=advice.handoffs_of(None, None, leaks, []),
            decision=Decision.BLOCK,
            conditions=[],
            further_investigation_required=list(decision.missing_without_failure(request.log, reproduction)),
            recurrences=[],
        )

    def _fill(self, report: DefectReport, case: Case) -> None:
        request, repo, failure, guilty = self._request, self._repo, case.failure, case.guilty
        change = change_of(self._workspace, guilty.commit, guilty.parent) if guilty else None
        suspects = suspects_of(case, repo, self._examiner, change)
        report.hypotheses = hypotheses_of(case, suspects)
        best = next((each for each in report.hypotheses if each.confidence is not Confidence.LOW), None)
        report.likely_cause = cause = LikelyCause(best.statement, best.confidence, best.fault) if best else None
        fault = cause.fault if cause else None
        report.problem = Problem(
            failure.headline or "A test failed",
            request.expected,
            case.cite(failure.log_line),
            failure.test_name if failure.test else None,
            case.test_file,
            failure.test[-1] if failure.test else None,
            case.origin.path if case.origin else None,
            case.origin.line if case.origin else 0,
        )
        [folder] = self._workspace.relative_paths(["."])
        report.repro.minimal_command = single = single_test_command(failure, case.test_file, request.command, folder)
        if fault and single is None:
            finding = next(each.finding for each in suspects if fault_of(each.finding) == fault)
            report.repro.generated_test = generated_test(repo, finding)
        report.flakiness = advice.flakiness_of(case, fault)
        report.evidence.facts += evidence.facts_of(case, request.log)
        report.evidence.assumptions += evidence.assumptions_of(case, request.log)
        report.recurrences = self._recurrences(case, fault)
        report.severity = decision.severity_of(case, fault)
        check = advice.passing_check(case, single or (request.command if case.is_reproduced else None))
        report.fix_options = list(advice.fix_options(case, repo, fault, check))
        report.validation_plan = list(advice.validation_plan(case, check, report.recurrences))
        report.handoffs = advice.handoffs_of(case, fault, report.evidence.leaks, report.recurrences)
        report.conditions = list(decision.conditions_of(case, cause, report.evidence.leaks))
        report.decision = decision.decision_on(case, cause, report.conditions)
        report.further_investigation_required = list(decision.missing_in(case, cause, request.expected, single))

    def _recurrences(self, case: Case, fault: Fault | None) -> list[Claim]:
        found = list(recurrence.fixes_undone(self._workspace, case.guilty)) if case.guilty else []
        if fault:
            found += recurrence.elsewhere(self._examiner, self._repo.snapshot, fault)
            found += recurrence.fixed_before(self._examiner, self._workspace, fault)
        return found
