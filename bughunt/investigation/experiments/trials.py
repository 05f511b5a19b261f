"""Asks of any state of the code whether it has the failure, often enough for a flaky one."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from math import ceil, log

from bughunt.investigation.experiments.reproduction import Reproduction
from bughunt.investigation.experiments.runner import EXITED, Run, Runner
from bughunt.investigation.experiments.sandbox import State
from bughunt.investigation.failures import Failure, are_alike

_ACCEPTED_MISS = 0.001
_MOST_REPEATS = 60


class Verdict(Enum):
    PASSES = "passes"
    FAILS = "fails"
    UNTESTABLE = "fails in another way"


def runs_to_trust_a_pass(hits: int, runs: int) -> int:
    """The rate is taken as a little lower than it was seen to be, since few runs measure it badly."""
    if hits == runs:
        return 1
    return min(_MOST_REPEATS, ceil(log(_ACCEPTED_MISS) / log(1 - hits / (runs + 2))))


class Trials:
    def __init__(self, runner: Runner, reproduction: Reproduction, failure: Failure) -> None:
        self.runner = runner
        self.repeats = runs_to_trust_a_pass(reproduction.hits, reproduction.runs)
        self.pinned: frozenset[str] = frozenset()
        self.filled: frozenset[str] = frozenset()
        self.last_failed: Run | None = None
        self._reproduction = reproduction
        self._failure = failure

    def verdict(self, commit: str, edits: Mapping[str, bytes | None] | None = None, at_least: int = 1) -> Verdict:
        absent = dict.fromkeys(self._reproduction.without)
        state = State(commit, self.pinned, self.filled, {**absent, **(edits or {})})
        for _ in range(max(self.repeats, at_least)):
            run = self.runner.run(state, self._reproduction.variables)
            if not run.passed:
                self.last_failed = run
                return Verdict.FAILS if any(map(self._is_the_failure, run.failures)) else Verdict.UNTESTABLE
        return Verdict.PASSES

    def _is_the_failure(self, failure: Failure) -> bool:
        """Where the command's output is not understood, its exit status is all there is to go by."""
        if self._failure.error.startswith(EXITED):
            return failure.error == self._failure.error
        return are_alike(failure, self._failure)
