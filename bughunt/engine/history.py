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


def record_run(outcome: Outcome, head: Snapshot, *identity: str) -> Delta | None:
    """Stores this run's findings and compares them with the last run's; None if there was none."""
    folder = os.path.join(user_folder(), "runs")
    path = os.path.join(folder, digest(*identity))
    current = {finding.fingerprint: [finding.path, head.files.get(finding.path)] for finding in outcome.findings}
    delta = None
    with suppress(OSError, ValueError, TypeError, AttributeError), open(path, "rb") as file:
        previous = json.load(file)
        edited = {name for name, blob in previous.values() if head.files.get(name) != blob}
        delta = delta_from({mark: name for mark, (name, _) in previous.items()}, outcome, edited)
    with suppress(OSError):
        write_atomically(path, json.dumps(current).encode())
        if delta is None:
            for old in sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime)[_RUNS_KEPT:]:
                os.remove(old.path)
    return delta
