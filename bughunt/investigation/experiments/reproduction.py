"""Whether the command gives the logged failure, how often, and on what that depends."""

from __future__ import annotations

import os
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from posixpath import basename
from typing import NamedTuple

from bughunt.investigation.experiments.runner import HUNG, Run, Runner, Variables
from bughunt.investigation.experiments.sandbox import State
from bughunt.investigation.failures import Failure, are_alike
from bughunt.investigation.places import Places
from bughunt.investigation.records import Recurs
from bughunt.investigation.signatures import signatures_of
from bughunt.snapshots.kinds import is_code

_CONFIRMING_RUNS = 3
_VARIABLE_NAME = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")
_MISSING_PACKAGE = re.compile(r"(?:No module named|Cannot find (?:module|package)) '(@?\w[\w-]*)")
_DATA_FILE = re.compile(r".*\.(csv|tsv|json|jsonl|ndjson|ya?ml|xml|txt|db|sqlite3?|parquet|pkl|dat|bin|xlsx)")


class Reproduction(NamedTuple):
    recurs: Recurs
    failure: Failure | None
    """The logged failure that came back or, with no log, what the command gave."""
    seen: Failure | None
    """That failure as the command printed it."""
    runs: int
    hits: int
    observations: list[str]
    others: list[str]
    """Different failures that the command gave."""
    variables: Variables
    """The changes to the environment under which it was seen."""
    dependence: str | None = None
    """What the runs showed it to depend on."""
    without: tuple[str, ...] = ()
    """The untracked files that had to be absent."""


class _Variation(NamedTuple):
    description: str
    recurs: Recurs
    variables: Variables
    without: tuple[str, ...] = ()


class Reproducer:
    def __init__(self, runner: Runner, places: Places) -> None:
        self._runner = runner
        self._places = places

    def reproduce(self, logged: Sequence[Failure], count: int) -> Reproduction:
        runs = [self._runner.run(State(), {}) for _ in range(count)]
        wanted = logged or [run.failures[0] for run in runs if run.failures and not self._is_unready(run)][:1]
        target = next((each for each in wanted if any(self._seen_in(run, each) for run in runs)), None)
        result = self._tally(target, runs)
        if target is None:
            is_clean = bool(logged) and all(run.passed for run in runs)
            return (self._provoked(logged[0], result) if is_clean else None) or result
        if target.error == HUNG:
            return result._replace(recurs=Recurs.TIMING)
        if result.hits < count:
            is_timing = any(signature.is_timing for signature in signatures_of(target))
            return result._replace(recurs=Recurs.TIMING if is_timing else Recurs.INTERMITTENT)
        return self._averted(target, result) or self._for_some_cases(runs[0], result) or result

    def _tally(self, target: Failure | None, runs: list[Run]) -> Reproduction:
        seen = [self._seen_in(run, target) if target else None for run in runs]
        hits = [failure for failure in seen if failure]
        others = Counter(run.summary for run, hit in zip(runs, seen, strict=True) if not hit and not run.passed)
        passes = sum(run.passed for run in runs)
        kind = "no result, for lack of a program or package" if self._is_unready(runs[0]) else "a different failure"
        observations = [f"{times} gave {kind}: {summary}" for summary, times in others.most_common(3)]
        observations += [f"{passes} passed"] if passes else []
        recurs = Recurs.ALWAYS if hits else Recurs.NEVER
        return Reproduction(recurs, target, next(iter(hits), None), len(runs), len(hits), observations, [*others], {})

    def _is_unready(self, run: Run) -> bool:
        """Whether it failed for want of something that is not the repository's to provide."""
        messages = (each.message for failure in run.failures[:1] for each in failure.chain)
        missing = [found[1] for message in messages if (found := _MISSING_PACKAGE.match(message))]
        return not run.started or any(not self._places.has_module(name) for name in missing)

    def _seen_in(self, run: Run, target: Failure) -> Failure | None:
        alike = (each for each in run.failures if are_alike(each, target))
        return next((each for each in alike if self._places.agree(each, target)), None)

    def _holds(self, variation: _Variation, target: Failure, *, fails: bool) -> Failure | None:
        """Runs with and without the variation take turns, so that chance is not taken for its effect."""
        varied, seen = State(edits=dict.fromkeys(variation.without)), None
        for _ in range(_CONFIRMING_RUNS):
            for state, variables, must_fail in ((varied, variation.variables, fails), (State(), {}, not fails)):
                run = self._runner.run(state, variables)
                seen = self._seen_in(run, target) if must_fail else seen
                if not (seen if must_fail else run.passed):
                    return None
        return seen

    def _provoked(self, target: Failure, result: Reproduction) -> Reproduction | None:
        named = [name for name in dict.fromkeys(_VARIABLE_NAME.findall(target.message)) if name in os.environ][:2]
        unset = [_Variation(f"with {name} unset", Recurs.ENVIRONMENT, {name: None}) for name in named]
        for variation in (*unset, *self._plainer_setups(), *_unusual_setups()):
            if seen := self._holds(variation, target, fails=True):
                times = _CONFIRMING_RUNS
                return result._replace(
                    recurs=variation.recurs,
                    failure=target,
                    seen=seen,
                    runs=times,
                    hits=times,
                    observations=[f"those runs were {variation.description}; all {result.runs + times} others passed"],
                    variables=variation.variables,
                    without=variation.without,
                    dependence=f"It fails {variation.description}, and passes otherwise",
                )
        return None

    def _averted(self, target: Failure, result: Reproduction) -> Reproduction | None:
        for variation in self._plainer_setups():
            if self._holds(variation, target, fails=False):
                observation = f"{_CONFIRMING_RUNS} more runs {variation.description} passed"
                dependence = f"It passes {variation.description}, and fails otherwise"
                return result._replace(recurs=variation.recurs, observations=[observation], dependence=dependence)
        return None

    def _plainer_setups(self) -> Iterator[_Variation]:
        """Each takes away one way in which this machine differs from a CI runner."""
        if time.timezone or time.daylight:
            yield _Variation("with TZ=UTC", Recurs.ENVIRONMENT, {"TZ": "UTC"})
        locale = os.environ.get("LC_ALL") or os.environ.get("LANG") or "C"
        if locale not in ("C", "POSIX", "C.UTF-8"):
            yield _Variation("with LC_ALL=C.UTF-8", Recurs.ENVIRONMENT, {"LC_ALL": "C.UTF-8"})
        sandbox = self._runner.sandbox
        local = [path for path in (*sandbox.ignored, *sandbox.untracked) if not is_code(path)]
        settings = tuple(path for path in local if basename(path).startswith(".env"))
        data = tuple(path for path in local if _DATA_FILE.fullmatch(path))
        for paths, recurs in ((settings, Recurs.ENVIRONMENT), (data, Recurs.DATA)):
            if paths:
                names = ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
                yield _Variation(f"without the untracked {names}", recurs, {}, paths)

    def _for_some_cases(self, run: Run, result: Reproduction) -> Reproduction | None:
        """A parametrised test that passes with its other values."""
        name, bracket, case = result.seen.test[-1].partition("[") if result.seen and result.seen.test else ("", "", "")
        if not bracket:
            return None
        is_alone = len(re.findall(r"\.py\b", self._runner.command)) == 1 and f"::{name}" in self._runner.command
        passed = re.compile(r"\b\d+ passed\b" if is_alone else rf"(?=.*\bPASSED\b).*::{re.escape(name)}\[")
        if not any(map(passed.search, run.tail)):
            return None
        dependence = f"`{name}` fails for [{case} and passes for other values"
        return result._replace(recurs=Recurs.DATA, observations=[dependence], dependence=dependence)


def _unusual_setups() -> Iterator[_Variation]:
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        yield _Variation(f"with TZ={zone}", Recurs.ENVIRONMENT, {"TZ": zone})
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    yield _Variation("with LC_ALL=C and Python's UTF-8 mode off", Recurs.ENVIRONMENT, ascii_only)
