"""The engine, asked about some files or about one change."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from bughunt.api.declarations import Rule
from bughunt.core.settings import Settings
from bughunt.engine.hunt import Hunt
from bughunt.engine.results import Outcome, Reported
from bughunt.snapshots.change import Change
from bughunt.snapshots.path_limits import PathLimits
from bughunt.snapshots.snapshot import Snapshot


class Examiner:
    """A finding that was silenced or turned off can still be the cause, so every rule runs and every finding counts."""

    def __init__(self, rules: Sequence[Rule], settings: Settings) -> None:
        self.rules = rules
        self.settings = _unsilenced(settings)
        self.gaps: dict[str, None] = {}
        """What could not be checked, and why."""

    def scan(self, snapshot: Snapshot, paths: Collection[str] | None, only: Collection[str] = ()) -> list[Reported]:
        """None stands for every path."""
        if paths is not None and not paths:
            return []
        outcome = self._run(Change(None, snapshot), paths or (), only)
        return [*outcome.findings, *outcome.suppressed]

    def diff(self, change: Change, paths: Collection[str], only: Collection[str] = ()) -> list[Reported]:
        """The findings that a change brings in, silenced ones too."""
        outcome = self._run(change, paths, only)
        silenced = (each for each in outcome.suppressed if each.suppression in outcome.added_suppressions)
        return [*outcome.findings, *silenced]

    def _run(self, change: Change, paths: Collection[str], only: Collection[str]) -> Outcome:
        rules = [rule for rule in self.rules if not only or rule.name in only]
        outcome = Hunt(change, rules, PathLimits(list(paths), typed=False), self.settings).run()
        if paths:
            self.gaps |= dict.fromkeys(f"{each.path}: {each.reason}" for each in outcome.skipped)
        self.gaps |= dict.fromkeys(outcome.crashes)
        return outcome


def _unsilenced(settings: Settings) -> Settings:
    packages = {folder: _unsilenced(own) for folder, own in settings.packages.items()}
    return settings._replace(disabled=frozenset(), exclude=(), packages=packages)
