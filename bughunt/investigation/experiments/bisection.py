"""Finds the commit that brought the failure in, and then the hunks of it that are enough."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from posixpath import basename, normpath
from random import Random

from bughunt.investigation.experiments.dependencies import is_within
from bughunt.investigation.experiments.edits import Edits
from bughunt.investigation.experiments.narrowing import smallest
from bughunt.investigation.experiments.trials import Trials, Verdict
from bughunt.investigation.history import change_of, subject_of
from bughunt.investigation.records import UNCOMMITTED, Bisection, GuiltyChange
from bughunt.snapshots.kinds import is_code, is_test, is_vendored
from bughunt.snapshots.revisions import recorded_parents
from bughunt.snapshots.snapshot import Snapshot
from bughunt.snapshots.workspace import Workspace

_MOST_UNTESTABLE = 40
_CONFIRMING_RUNS = 3


class Bisector:
    """`involved` holds the files of the failure's frames and of its test."""

    def __init__(self, workspace: Workspace, today: Snapshot, trials: Trials, involved: Collection[str]) -> None:
        self._workspace = workspace
        self._git = workspace.repository()
        self._today = today
        self._trials = trials
        self._sandbox = trials.runner.sandbox
        self._involved = involved
        self._observations: list[str] = []

    def bisect(self, good: str) -> Bisection:
        started = self._trials.runner.count
        result = Bisection(good, 0, observations=self._observations)
        if self._trials.repeats > 1:
            self._observations.append(f"a state counted as good only after {self._trials.repeats} passes in a row")
        result.obstacle = self._check_good(good)
        if result.obstacle is None:
            suspects = self._search(good)
            if len(suspects) > 1:
                result.candidates = suspects
                result.obstacle = (
                    f"A command that works across the {len(suspects)} commits that are left: "
                    f"those tried before {suspects[0][:10]} fail in another way ({self._last_failure()})."
                )
            elif (guilty := self._narrowed(suspects[0])) is None:
                result.obstacle = (
                    f"A steadier command, or a larger --runs: the search ended at {suspects[0][:10]}, "
                    "but that commit and its parent did not fail and pass again when they were checked."
                )
            else:
                result.guilty = guilty
        result.runs = self._trials.runner.count - started
        return result

    def _check_good(self, good: str) -> str | None:
        """The failing test is often newer than the fault, so today's is used throughout where it can be."""
        trials, sandbox = self._trials, self._sandbox
        folder = os.path.relpath(sandbox.folder, sandbox.copy)
        words = {normpath(f"{folder}/{word}") for word in re.findall(r"[\w./-]+", trials.runner.command)}
        named = words.intersection(self._today.files)
        tests = frozenset(filter(is_test, {*named, *self._involved}))
        support = (
            path for path in self._today.files if is_test(path) and not re.search(r"(?<!conf)test|spec", basename(path))
        )
        trials.pinned, trials.filled = tests, frozenset({*named, *sandbox.untracked, *support})
        verdict = trials.verdict(good)
        obstacle = None if verdict is Verdict.PASSES else self._why_not_good(good, verdict)
        if obstacle is None and tests:
            self._observations.append(f"every commit was run with today's {', '.join(sorted(tests))}")
        if obstacle and (tests or trials.filled != named):
            with_todays = self._last_failure()
            trials.pinned, trials.filled = frozenset(), frozenset(named)
            if trials.verdict(good) is Verdict.PASSES:
                self._observations.append(
                    f"each commit was run with its own tests, as today's fail at {good[:10]} ({with_todays})"
                )
                return None
        return obstacle

    def _why_not_good(self, good: str, verdict: Verdict) -> str:
        run = self._trials.last_failed
        files = [frame.file for failure in (run.failures if run else ()) for frame in failure.frames]
        if leaked := [each for each in files if is_within(each, self._sandbox.root) and not is_vendored(each)]:
            return f"A command that runs the copy's code: at {good[:10]} it ran {leaked[0]} from the work tree."
        if verdict is Verdict.FAILS:
            return (
                f"A revision that passes: {good[:10]} fails in the same way. Name an older one with --good, "
                "or check that the command runs the repository's code and not an installed copy."
            )
        return f"A revision that passes with today's dependencies: {good[:10]} gives {self._last_failure()}."

    def _last_failure(self) -> str:
        return self._trials.last_failed.summary if self._trials.last_failed else ""

    def _search(self, good: str) -> list[str]:
        """The commits that may be the first bad one, newest first."""
        bad, goods = self._sandbox.head or good, [good]
        untestable: set[str] = set()
        if self._sandbox.dirty:
            verdict = Verdict.PASSES if bad == good else self._trials.verdict(bad)
            if verdict is not Verdict.FAILS:
                return [UNCOMMITTED]
        scatter = Random(0)
        while True:
            listing = self._git.start("rev-list", "--bisect-all", bad, *(f"^{each}" for each in goods)).output()
            left = [commit for line in listing.splitlines() if (commit := line.split()[0]) != bad]
            untried = [commit for commit in left if commit not in untestable]
            if not untried or len(untestable) >= _MOST_UNTESTABLE:
                return [bad, *left]
            # Broken commits come in runs, so after one the next best split is a poor choice.
            commit = untried[0] if left[0] == untried[0] else scatter.choice(untried)
            verdict = self._trials.verdict(commit)
            if verdict is Verdict.FAILS:
                bad = commit
            elif verdict is Verdict.PASSES:
                goods.append(commit)
            else:
                untestable.add(commit)

    def _narrowed(self, commit: str) -> GuiltyChange | None:
        trials = self._trials
        parents = [self._sandbox.head or ""] if commit == UNCOMMITTED else recorded_parents(self._git, commit)
        if not parents or trials.verdict(parents[0], at_least=_CONFIRMING_RUNS) is not Verdict.PASSES:
            return None
        edits = Edits(change_of(self._workspace, commit, parents[0]), leaving=trials.pinned)
        working = [edit for edit in edits.all if is_code(edit.path) and not is_test(edit.path)]
        hunches = [[edit for edit in working if edit.path in self._involved], working]
        kept, is_minimal = smallest(
            edits.all, lambda some: trials.verdict(commit, edits.keeping(some)) is Verdict.FAILS, hunches
        )
        if trials.verdict(commit, edits.keeping(kept)) is not Verdict.FAILS:
            return None
        if trials.verdict(commit, edits.keeping(())) is not Verdict.PASSES:
            self._observations.append("no hunk explains it: look at the commit's file modes, links and large files")
            kept, is_minimal = [], False
        undone = edits.undone_in(self._today, kept) if kept else None
        return GuiltyChange(
            commit,
            parents[0],
            subject_of(self._git, commit),
            [edits.described(edit) for edit in kept],
            len(edits.all),
            is_minimal,
            None if undone is None else trials.verdict(UNCOMMITTED, undone) is Verdict.PASSES,
        )
