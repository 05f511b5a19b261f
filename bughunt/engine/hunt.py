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
from bughunt.engine.identity import fingerprinted, subtract
from bughunt.engine.results import Examination, Outcome, Related, Reported
from bughunt.engine.workers import examine_all
from bughunt.resolve.repo import Repo
from bughunt.snapshots.change import Change
from bughunt.snapshots.kinds import is_code, left_out_by_path
from bughunt.snapshots.path_limits import PathLimits

Progress = Callable[[Iterable[Examination], int], Iterable[Examination]]


class Hunt:
    def __init__(
        self,
        change: Change,
        rules: Sequence[Rule],
        limits: PathLimits | None = None,
        settings: Settings | None = None,
        cache: Cache | None = None,
    ) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), PYTHON_STACK))
        self.change = change
        self.rules = rules
        self.limits = limits or PathLimits()
        self.base = Repo(change.base, settings, cache) if change.base else None
        self.head = Repo(change.head, settings, cache, before=self.base)
        self._crashes: list[str] = []

    def run(self, progress: Progress = lambda examinations, total: examinations) -> Outcome:
        touched = [path for path in self.change.touched if path in self.limits]
        left_out = {path: reason for path in touched if is_code(path) and (reason := self._left_out(path))}
        chosen = [path for path in touched if is_code(path) and path not in left_out]
        dependents = self._dependents(touched, chosen)
        paths = [*chosen, *dependents]
        self.change.head.preload(paths)
        examiner = partial(examine, self.head, rules=self.rules, maps_seams=True)
        examinations = list(progress(examine_all(examiner, paths), len(paths)))
        own = examinations[: len(chosen)]
        at_head = fingerprinted(self._findings_of(examinations))
        new = self._not_at_base([finding for finding in at_head if finding.suppression is None])
        in_scope = set(touched)
        shown = [placed for finding in new if (placed := self._placed(finding, in_scope))]
        fresh = {finding.fingerprint for finding in new}
        return Outcome(
            base=self.change.base.label if self.change.base else None,
            head=self.change.head.label,
            findings=sorted(shown, key=lambda finding: (-finding.severity, finding.location, finding.rule)),
            suppressed=[finding for finding in at_head if finding.suppression is not None],
            known=[finding for finding in at_head if finding.suppression is None and finding.fingerprint not in fresh],
            seams={
                each.path: each.seams
                for each in own
                if not each.left_out and (not each.skipped or each.skipped.is_partial)
            },
            skipped=[each.skipped for each in own if each.skipped],
            left_out=left_out | {each.path: each.left_out for each in own if each.left_out},
            crashes=self._crashes,
        )

    def _left_out(self, path: str) -> str | None:
        return None if self.base is None and self.limits.names(path) else left_out_by_path(path)

    def _dependents(self, touched: list[str], chosen: list[str]) -> list[str]:
        """Other files whose findings the touched ones can alter."""
        if len(touched) == len(self.change.head.files):
            return []
        found: set[str] = set()
        sources = [*touched, *(path for path in self.change.removed if path in self.limits)]
        for path in (path for path in sources if not self._left_out(path)):
            for profile in seam_profiles():
                if profile.dependents:
                    with contained(f"finding what depends on a change to the {profile.seam} seam", path, self._crashes):
                        found.update(profile.dependents(self.head, path))
        return sorted(path for path in found.difference(chosen) if path in self.head and not left_out_by_path(path))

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

    def _not_at_base(self, findings: list[Reported]) -> list[Reported]:
        """Examines the base only for the rules and files that fired, then further if code may have moved."""
        if self.base is None or not findings:
            return findings
        fired = {
            self.change.old_path(path) or path for finding in findings for path in (finding.examined, finding.path)
        }
        at_base = self._examined(self.base, fired, findings)
        findings, unpaired = subtract(findings, at_base, self.change.renamed_from, across_files=False)
        if not findings:
            return []
        edited = {*self.change.touched, *self.change.removed} - fired
        sources = {path for path in edited if is_code(path) and not left_out_by_path(path)}
        seen = {(finding.rule, finding.location) for finding in at_base}
        elsewhere = [
            old for old in self._examined(self.base, sources, findings) if (old.rule, old.location) not in seen
        ]
        if elsewhere and (unseen := {old.examined for old in elsewhere if old.examined not in self.limits}):
            # A finding that is still in its file, outside the path limits, has not moved.
            staying = self._examined(self.head, unseen, findings)
            _, elsewhere = subtract(staying, elsewhere, self.change.renamed_from, across_files=False)
        return subtract(findings, unpaired + elsewhere, self.change.renamed_from, across_files=True)[0]

    def _examined(self, repo: Repo, paths: Iterable[str], like: list[Reported]) -> list[Reported]:
        """Silenced findings are left out, so that removing a suppression brings its finding in as new."""
        names = {finding.rule for finding in like}
        rules = [rule for rule in self.rules if rule.name in names]
        present = sorted(path for path in paths if path in repo)
        repo.snapshot.preload(present)
        found = self._findings_of(examine_all(partial(examine, repo, rules=rules, maps_seams=False), present))
        return [finding for finding in found if finding.suppression is None]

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
