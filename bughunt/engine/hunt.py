"""A whole run: choose the files, examine them at head, and subtract what the base already had."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from bughunt.api.declarations import Rule
from bughunt.core.cache import Cache
from bughunt.core.limits import PYTHON_STACK
from bughunt.core.settings import Settings
from bughunt.engine.catalogue import seam_profiles
from bughunt.engine.examine import contained, examine
from bughunt.engine.identity import fingerprinted
from bughunt.engine.novelty import not_accepted, not_at_base
from bughunt.engine.results import Examination, Outcome, Related, Reported, Skipped, Suppression
from bughunt.engine.saved import Accepted
from bughunt.engine.suppressions import added_suppressions
from bughunt.engine.workers import examine_all
from bughunt.resolve.repo import Repo
from bughunt.snapshots.change import Change
from bughunt.snapshots.kinds import is_checked, left_out_by_path
from bughunt.snapshots.path_limits import PathLimits
from bughunt.snapshots.snapshot import Snapshot

Progress = Callable[[Iterable[Examination], int], Iterable[Examination]]
EXCLUDED = "excluded"


class Hunt:
    def __init__(
        self,
        change: Change,
        rules: Sequence[Rule],
        limits: PathLimits | None = None,
        settings: Settings | None = None,
        cache: Cache | None = None,
        baseline: Sequence[Accepted] = (),
    ) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), PYTHON_STACK))
        self.change = change
        self.rules = rules
        self.limits = limits or PathLimits()
        self.base = Repo(change.base, settings, cache) if change.base else None
        self.head = Repo(change.head, settings, cache, before=self.base)
        self._baseline = baseline
        self._excluded, self._included = PathLimits(self.head.settings.exclude), PathLimits(self.head.settings.include)
        self._crashes: list[str] = []

    def run(self, progress: Progress = lambda examinations, total: examinations) -> Outcome:
        touched = [path for path in self.change.touched if path in self.limits]
        left_out = {path: reason for path in touched if is_checked(path) and (reason := self._left_out(path))}
        chosen = [path for path in touched if is_checked(path) and path not in left_out]
        self.change.head.preload(chosen)
        paths = [*chosen, *self._dependents(touched, chosen)]
        self.change.head.preload(paths)
        examiner = partial(examine, self.head, rules=self.rules, maps_seams=True)
        examinations = list(progress(examine_all(examiner, paths), len(paths)))
        own = [self._with_gap(each) for each in examinations[: len(chosen)]]
        at_head = fingerprinted(
            each for each in self._findings_of(examinations) if self._left_out(each.path) != EXCLUDED
        )
        audible = [finding for finding in at_head if finding.suppression is None]
        silenced = [finding for finding in at_head if finding.suppression is not None]
        new = not_at_base(audible, self.head, self._examined)
        known = _without(audible, new)
        wanted = not_accepted(new, known, self._baseline, self.change)
        in_scope = set(touched)
        shown = [placed for finding in wanted if (placed := self._placed(finding, in_scope))]
        outcome = Outcome(
            base=self.change.base.label if self.change.base else None,
            head=self.change.head.label,
            findings=sorted(shown, key=lambda finding: (-finding.severity, finding.location, finding.rule)),
            suppressed=silenced,
            known=known,
            seams={
                each.path: each.seams
                for each in own
                if not each.left_out and (not each.skipped or each.skipped.is_partial)
            },
            skipped=[each.skipped for each in own if each.skipped],
            left_out=left_out | {each.path: each.left_out for each in own if each.left_out},
            crashes=self._crashes,
            accepted=_without(new, wanted),
            added_suppressions=self._added_suppressions(chosen, silenced),
        )
        for parent in self.change.merged:
            outcome = self._also_new_to(parent, outcome)
        return outcome

    def _left_out(self, path: str) -> str | None:
        if self.base is None and self.limits.names(path):
            return None
        if self._excluded.limits and path in self._excluded:
            return EXCLUDED
        return None if self._included.limits and path in self._included else left_out_by_path(path)

    def _with_gap(self, examination: Examination) -> Examination:
        gap = self.change.gaps.get(examination.path)
        if gap is None or examination.left_out:
            return examination
        is_partial = examination.skipped is None or examination.skipped.is_partial
        return examination._replace(skipped=Skipped(examination.path, gap, is_partial))

    def _added_suppressions(self, chosen: list[str], silenced: list[Reported]) -> list[Suppression]:
        if self.base is None:
            return []
        old_paths = [path for path in (*chosen, *self.change.removed) if is_checked(path)]
        added = added_suppressions(self.base, old_paths, self.head, chosen)
        put_to_use = (finding.suppression for finding in not_at_base(silenced, self.head, self._examined))
        return sorted({*added, *filter(None, put_to_use)})

    def _also_new_to(self, parent: Snapshot, outcome: Outcome) -> Outcome:
        """A merge answers only for what none of its parents had."""
        if not (outcome.findings or outcome.added_suppressions):
            return outcome
        other = Hunt(Change(parent, self.change.head), self.rules, None, self.head.settings, self.head.cache).run()
        inherited = _without(outcome.findings, other.findings)
        return outcome._replace(
            findings=_without(outcome.findings, inherited),
            known=outcome.known + inherited,
            crashes=list(dict.fromkeys(outcome.crashes + other.crashes)),
            added_suppressions=[each for each in outcome.added_suppressions if each in other.added_suppressions],
        )

    def _dependents(self, touched: list[str], chosen: list[str]) -> list[str]:
        """Other files whose findings the touched ones can alter."""
        if not self.rules:
            return []
        if self.base is None and sum(map(is_checked, touched)) == sum(map(is_checked, self.change.head.files)):
            return []
        found: set[str] = set()
        sources = [*touched, *(path for path in self.change.removed if path in self.limits)]
        for path in (path for path in sources if is_checked(path) and not self._left_out(path)):
            for profile in seam_profiles():
                if profile.dependents:
                    with contained(f"finding what depends on a change to the {profile.seam} seam", path, self._crashes):
                        found.update(profile.dependents(self.head, path))
        return sorted(path for path in found.difference(chosen) if path in self.head and not self._left_out(path))

    def _findings_of(self, examinations: Iterable[Examination]) -> list[Reported]:
        """Two files can raise one finding, as a SQL block and its caller do."""
        distinct: dict[object, Reported] = {}
        for examination in examinations:
            self._crashes += examination.crashes
            for finding in examination.findings:
                key = (finding.rule, finding.location, finding.subject)
                if key not in distinct or distinct[key].severity < finding.severity:
                    distinct[key] = finding
        return list(distinct.values())

    def _examined(self, repo: Repo, paths: Iterable[str], like: list[Reported]) -> list[Reported]:
        """Silenced and other findings are kept apart, so that removing a suppression brings its finding in as new."""
        names = {finding.rule for finding in like}
        rules = [rule for rule in self.rules if rule.name in names]
        present = sorted(path for path in paths if path in repo and not self._left_out(path))
        repo.snapshot.preload(present)
        found = self._findings_of(examine_all(partial(examine, repo, rules=rules, maps_seams=False), present))
        return [finding for finding in found if (finding.suppression is None) == (like[0].suppression is None)]

    def _placed(self, finding: Reported, touched: set[str]) -> Reported | None:
        """A diff's finding sits in a changed file where it can, and names what breaks under `related`."""
        if finding.path in touched:
            return finding
        cause = next((each for each in finding.related if each.location.path in touched), None)
        if self.base is None:
            return finding if cause or finding.examined in touched else None
        if cause is None:
            return finding
        rest = (each for each in finding.related if each is not cause)
        return finding._replace(location=cause.location, related=(Related(finding.location, "breaks here"), *rest))


def _without(findings: list[Reported], others: list[Reported]) -> list[Reported]:
    marks = {finding.fingerprint for finding in others}
    return [finding for finding in findings if finding.fingerprint not in marks]
