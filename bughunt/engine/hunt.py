"""A whole run: examine the covered files at head, and subtract what the base already had."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from bughunt.api.declarations import Rule
from bughunt.core.cache import Cache
from bughunt.core.limits import PYTHON_STACK
from bughunt.core.settings import Settings
from bughunt.engine.coverage import EXCLUDED, Coverage
from bughunt.engine.examine import examine
from bughunt.engine.fixed import FixedFindings
from bughunt.engine.focus import Focus
from bughunt.engine.identity import fingerprinted
from bughunt.engine.novelty import not_accepted, not_at_base
from bughunt.engine.results import Examination, Outcome, Reported, Skipped, Suppression, distinct_findings, without
from bughunt.engine.saved import Accepted
from bughunt.engine.scan_cache import cached_scan
from bughunt.engine.shown import as_shown
from bughunt.engine.suppressions import added_suppressions
from bughunt.engine.workers import FILES_PER_WORKER_IN_A_DIFF, FILES_PER_WORKER_IN_A_SCAN, examine_all
from bughunt.resolve.repo import Repo
from bughunt.snapshots.change import Change
from bughunt.snapshots.kinds import is_checked
from bughunt.snapshots.path_limits import PathLimits
from bughunt.snapshots.snapshot import Snapshot

Progress = Callable[[Iterable[Examination], int], Iterable[Examination]]


class Hunt:
    def __init__(
        self,
        change: Change,
        rules: Sequence[Rule],
        limits: PathLimits | None = None,
        settings: Settings | None = None,
        cache: Cache | None = None,
        baseline: Sequence[Accepted] = (),
        whole: Collection[str] = (),
        finds_fixed: bool = False,
    ) -> None:
        """`whole` are files for which `known` must list every old finding, not only those near the change."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), PYTHON_STACK))
        self.change = change
        self.rules = rules
        self.limits = limits or PathLimits()
        self.base = Repo(change.base, settings, cache) if change.base else None
        self.head = Repo(change.head, settings, cache, before=self.base)
        self._coverage = Coverage(change, self.head, self.limits)
        self._baseline = baseline
        self._finds_fixed = finds_fixed
        self._whole = {*whole, *(each.path for each in baseline)}
        self._crashes: list[str] = []

    def run(self, progress: Progress = lambda examinations, total: examinations) -> Outcome:
        coverage, chosen = self._coverage, self._coverage.chosen
        focus = Focus(self.head, self._whole) if chosen and self.rules else None
        fixed = FixedFindings(self.base, chosen, self.rules, focus) if self.base and self._finds_fixed else None
        examinations = cached_scan(self.head, self.rules, chosen, partial(self._at_head, focus, progress))
        own = [self._with_gap(each) for each in examinations[: len(chosen)]]
        raised = distinct_findings(examinations, self._crashes)
        at_head = fingerprinted(each for each in raised if coverage.why_left_out(each.path) != EXCLUDED)
        audible = [finding for finding in at_head if finding.suppression is None]
        silenced = [finding for finding in at_head if finding.suppression is not None]
        new = not_at_base(audible, self.head, self._examined)
        known = without(audible, new)
        wanted = not_accepted(new, known, self._baseline, self.change)
        checked = (each for each in own if not each.left_out and (not each.skipped or each.skipped.is_partial))
        outcome = Outcome(
            base=self.change.base.label if self.change.base else None,
            head=self.change.head.label,
            findings=as_shown(wanted, self.rules, self.head, set(coverage.touched), self.limits),
            suppressed=silenced,
            known=known,
            seams={each.path: each.seams for each in checked},
            skipped=[each.skipped for each in own if each.skipped],
            left_out=coverage.left_out | {each.path: each.left_out for each in own if each.left_out},
            crashes=self._crashes,
            accepted=without(new, wanted),
            added_suppressions=self._added_suppressions(silenced),
            fixed=fixed.given(at_head, own, self._crashes) if fixed else [],
        )
        for parent in self.change.merged:
            outcome = self._also_new_to(parent, outcome)
        return outcome

    def _at_head(self, focus: Focus | None, progress: Progress) -> list[Examination]:
        """Those of the chosen files, then of the files that depend on them."""
        chosen = self._coverage.chosen
        self.change.head.preload(chosen)
        paths = [*chosen, *(self._coverage.dependents(self._crashes) if self.rules else ())]
        self.change.head.preload(paths)
        examiner = partial(examine, self.head, rules=self.rules, maps_seams=True, focus=focus)
        if len(paths) > FILES_PER_WORKER_IN_A_DIFF and self.rules:
            self.head.index_words()
        share = FILES_PER_WORKER_IN_A_DIFF if self.base else FILES_PER_WORKER_IN_A_SCAN
        return list(progress(examine_all(examiner, paths, share), len(paths)))

    def _with_gap(self, examination: Examination) -> Examination:
        gap = self.change.gaps.get(examination.path)
        if gap is None or examination.left_out:
            return examination
        is_partial = examination.skipped is None or examination.skipped.is_partial
        return examination._replace(skipped=Skipped(examination.path, gap, is_partial))

    def _added_suppressions(self, silenced: list[Reported]) -> list[Suppression]:
        if self.base is None:
            return []
        chosen = self._coverage.chosen
        old_paths = [path for path in (*chosen, *self.change.removed) if is_checked(path)]
        added = added_suppressions(self.base, old_paths, self.head, chosen)
        put_to_use = (finding.suppression for finding in not_at_base(silenced, self.head, self._examined))
        return sorted({*added, *filter(None, put_to_use)})

    def _also_new_to(self, parent: Snapshot, outcome: Outcome) -> Outcome:
        """A merge answers only for what none of its parents had."""
        if not (outcome.findings or outcome.added_suppressions):
            return outcome
        other = Hunt(Change(parent, self.change.head), self.rules, None, self.head.settings, self.head.cache).run()
        inherited = without(outcome.findings, other.findings)
        return outcome._replace(
            findings=without(outcome.findings, inherited),
            known=outcome.known + inherited,
            crashes=list(dict.fromkeys(outcome.crashes + other.crashes)),
            added_suppressions=[each for each in outcome.added_suppressions if each in other.added_suppressions],
        )

    def _examined(self, repo: Repo, paths: Iterable[str], like: list[Reported]) -> list[Reported]:
        """Silenced and other findings are kept apart, so that removing a suppression brings its finding in as new."""
        names = {finding.rule for finding in like}
        rules = [rule for rule in self.rules if rule.name in names]
        present = sorted(path for path in paths if path in repo and not self._coverage.why_left_out(path))
        repo.snapshot.preload(present)
        examinations = examine_all(partial(examine, repo, rules=rules, maps_seams=False), present)
        found = distinct_findings(examinations, self._crashes)
        return [finding for finding in found if (finding.suppression is None) == (like[0].suppression is None)]
