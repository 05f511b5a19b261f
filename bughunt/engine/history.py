"""The change since the previous run on this branch, remembered in the user's cache folder."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from bughunt.core.cache import digest, user_folder, write_atomically
from bughunt.engine.results import Outcome
from bughunt.snapshots.snapshot import Snapshot

_RUNS_KEPT = 500


class Delta(NamedTuple):
    new: int
    still_open: int
    fixed: int


def delta_from(previous: Mapping[str, str], outcome: Outcome, out_of_date: Collection[str]) -> Delta:
    """`previous` has each earlier finding's path by its fingerprint.

    One that has vanished is fixed if its file was checked or is `out_of_date`; otherwise it is only out of view.
    """
    current = {finding.fingerprint for finding in outcome.findings}
    hidden = {finding.fingerprint for finding in (*outcome.known, *outcome.suppressed, *outcome.accepted)}
    unchecked = {*(skipped.path for skipped in outcome.skipped), *outcome.left_out}
    gone = [path for mark, path in previous.items() if mark not in current and mark not in hidden]
    fixed = sum(path not in unchecked and (path in outcome.seams or path in out_of_date) for path in gone)
    still_open = len(current & previous.keys())
    return Delta(len(current) - still_open, still_open, fixed)


class LastRun:
    """`findings` has each one's path and blob id by its fingerprint; None if there was no run, or it cannot be read."""

    def __init__(self, *identity: str) -> None:
        self._path = os.path.join(user_folder(), "runs", digest(*identity))
        self.findings: dict[str, tuple[str, str]] | None = None
        with suppress(OSError, ValueError, TypeError, AttributeError), open(self._path, "rb") as file:
            self.findings = {mark: (str(path), blob) for mark, (path, blob) in json.load(file).items()}

    @property
    def paths(self) -> dict[str, str]:
        return {mark: path for mark, (path, _) in (self.findings or {}).items()}

    def replace(self, outcome: Outcome, head: Snapshot) -> Delta | None:
        """Stores this run's findings and compares them with the last run's."""
        current = {finding.fingerprint: [finding.path, head.files.get(finding.path)] for finding in outcome.findings}
        with suppress(OSError):
            write_atomically(self._path, json.dumps(current).encode())
            runs = os.scandir(os.path.dirname(self._path)) if self.findings is None else ()
            for old in sorted(runs, key=lambda entry: -entry.stat().st_mtime)[_RUNS_KEPT:]:
                os.remove(old.path)
        if self.findings is None:
            return None
        edited = {path for path, blob in self.findings.values() if head.files.get(path) != blob}
        return delta_from(self.paths, outcome, edited)
