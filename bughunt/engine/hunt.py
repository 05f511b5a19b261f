"""A whole run: choose the files, examine them at head, and subtract what the base already had."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from bughunt.api.declarations import Rule
from bughunt.core.cache import Cache
from bughunt.core.limits import PYTHON_STACK
from bughunt.core.settings import Settings
from bughunt.core.vocabulary import Severity
from bughunt.engine.catalogue import rule_named, seam_profiles
from bughunt.engine.examine import contained, examine
from bughunt.engine.focus import Focus
from bughunt.engine.identity import fingerprinted, subtract
from bughunt.engine.novelty import not_accepted, not_at_base
from bughunt.engine.remembered import restored
from bughunt.engine.results import Examination, Outcome, Related, Reported, Skipped, Suppression
from bughunt.engine.saved import Accepted
from bughunt.engine.suppressions import added_suppressions
from bughunt.engine.workers import FILES_PER_WORKER_IN_A_DIFF, FILES_PER_WORKER_IN_A_SCAN, examine_all, in_background
from bughunt.resolve.repo import Repo
from bughunt.snapshots.blobs import ABSENT
from bughunt.snapshots.change import Change
from bughunt.snapshots.kinds import is_checked, left_out_by_path
from bughunt.snapshots.path_limits import PathLimits
from bughunt.snapshots.snapshot import Snapshot

Progress = Callable[[Iterable[Examination], int], Iterable[Examination]]
EXCLUDED = "excluded"
MOST_FILES_IN_A_FIX = 30
"""Looking for what a change fixes doubles the work, so it is not done for a larger change."""
_FILES_WORTH_CACHING = 50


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
        self._baseline = baseline
        self._finds_fixed = finds_fixed
        self._whole = {*whole, *(each.path for each in baseline)}
        self._excluded, self._included = PathLimits(self.head.settings.exclude), PathLimits(self.head.settings.include)
        self._crashes: list[str] = []

    def run(self, progress: Progress = lambda examinations, total: examinations) -> Outcome:
        touched = [path for path in self.change.touched if path in self.limits]
        left_out = {path: reason for path in touched if is_checked(path) and (reason := self._left_out(path))}
        chosen = [path for path in touched if is_checked(path) and path not in left_out]
        focus = Focus(self.head, self._whole) if chosen and self.rules else None
        at_base = self._start_on_base(chosen, focus)
        examinations = self._at_head(touched, chosen, focus, progress)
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
        shown = [placed for finding in _unexplained(wanted, self.rules) if (placed := self._placed(finding, in_scope))]
        shown = shown if self.base else [self._rated_for_today(finding) for finding in shown]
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
            fixed=self._fixed(at_base(), at_head, own),
        )
        for parent in self.change.merged:
            outcome = self._also_new_to(parent, outcome)
        return outcome

    def _at_head(
        self, touched: list[str], chosen: list[str], focus: Focus | None, progress: Progress
    ) -> list[Examination]:
        """Those of `chosen`, then of the files that depend on them. A long scan by the built-in rules is cached."""
        cache, settings = self.head.cache, self.head.settings
        is_kept = cache.enabled and self.base is None and len(chosen) >= _FILES_WORTH_CACHING
        is_kept = is_kept and all(rule.check.__module__.startswith("bughunt.rules.") for rule in self.rules)
        key = (
            (self.change.head.digest, _spelled(settings), *(rule.name for rule in self.rules), *chosen)
            if is_kept
            else ()
        )
        if key and (stored := cache.get("scan", *key)):
            return [restored(each) for each in stored]
        self.change.head.preload(chosen)
        paths = [*chosen, *self._dependents(touched, chosen)]
        self.change.head.preload(paths)
        examiner = partial(examine, self.head, rules=self.rules, maps_seams=True, focus=focus)
        if len(paths) > FILES_PER_WORKER_IN_A_DIFF and self.rules:
            self.head.index_words()
        share = FILES_PER_WORKER_IN_A_DIFF if self.base else FILES_PER_WORKER_IN_A_SCAN
        examinations = list(progress(examine_all(examiner, paths, share), len(paths)))
        if focus and focus.is_on:
            examinations = [self._widened(each) for each in examinations]
        if key and not any(each.crashes or (each.skipped and each.skipped.reason == ABSENT) for each in examinations):
            cache.put(examinations, "scan", *key)
        return examinations

    def _widened(self, examination: Examination) -> Examination:
        """Runs the rules that fired over the whole file, so that its old findings are there to pair with the base's."""
        fired = {finding.rule for finding in examination.findings}
        if not fired:
            return examination
        again = examine(self.head, examination.path, [r for r in self.rules if r.name in fired], maps_seams=False)
        return examination._replace(findings=again.findings, crashes=sorted({*examination.crashes, *again.crashes}))

    def _start_on_base(self, chosen: list[str], focus: Focus | None) -> Callable[[], list[Examination]]:
        """What the edited files had, from which `fixed` is worked out."""
        edited = [path for path in chosen if self.base and path in self.base] if self._finds_fixed else []
        if self.base is None or len(edited) > MOST_FILES_IN_A_FIX:
            return list
        return in_background(partial(examine, self.base, rules=self.rules, maps_seams=False, focus=focus), edited)

    def _fixed(self, at_base: list[Examination], at_head: list[Reported], own: list[Examination]) -> list[Reported]:
        unchecked = {each.path for each in own if each.skipped or each.left_out}
        olds = fingerprinted(old for old in self._findings_of(at_base) if old.examined not in unchecked)
        gone = [old for old in olds if old.suppression is None]
        return subtract(gone, at_head, {}, across_files=True)[0]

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

    def _rated_for_today(self, finding: Reported) -> Reported:
        is_past = next((profile.is_past for profile in seam_profiles() if profile.seam is finding.seam), None)
        if is_past is None or self.limits.names(finding.path) or rule_named(finding.rule, self.rules).lasts:
            return finding
        return finding._replace(severity=Severity.LOW) if is_past(self.head, finding.path) else finding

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


def _unexplained(findings: list[Reported], rules: Sequence[Rule]) -> list[Reported]:
    explains = {rule.name: rule.explains for rule in rules}
    explained = {
        (name, place.path, place.line)
        for finding in findings
        for name in explains[finding.rule]
        for place in (finding.location, *(each.location for each in finding.related))
    }
    return [finding for finding in findings if (finding.rule, finding.path, finding.line) not in explained]


def _without(findings: list[Reported], others: list[Reported]) -> list[Reported]:
    marks = {finding.fingerprint for finding in others}
    return [finding for finding in findings if finding.fingerprint not in marks]


def _spelled(settings: Settings) -> str:
    """The same from run to run, which a set's own order is not."""
    packages = {folder: _spelled(own) for folder, own in settings.packages.items()}
    return repr((settings._replace(disabled=frozenset(), packages={}), sorted(settings.disabled), packages))
