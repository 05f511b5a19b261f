"""The change since the previous run on this branch, remembered in the user's cache folder."""

from __future__ import annotations

import json
import os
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


def record_run(outcome: Outcome, head: Snapshot, *identity: str) -> Delta | None:
    """Stores this run's findings and compares them with the last run's; None if there was none."""
    folder = os.path.join(user_folder(), "runs")
    path = os.path.join(folder, digest(*identity))
    current = {finding.fingerprint: [finding.path, head.files.get(finding.path)] for finding in outcome.findings}
    delta = None
    with suppress(OSError, ValueError, TypeError, AttributeError), open(path, "rb") as file:
        previous = json.load(file)
        remaining = {finding.fingerprint for finding in (*outcome.findings, *outcome.known, *outcome.suppressed)}
        unchecked = {skipped.path for skipped in outcome.skipped}
        # A finding in a file that this run did not look at, and that has not changed, is out of view, not fixed.
        fixed = sum(
            mark not in remaining and name not in unchecked and (name in outcome.seams or head.files.get(name) != blob)
            for mark, (name, blob) in previous.items()
        )
        still_open = len(current.keys() & previous.keys())
        delta = Delta(len(current) - still_open, still_open, fixed)
    with suppress(OSError):
        write_atomically(path, json.dumps(current).encode())
        if delta is None:
            for old in sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime)[_RUNS_KEPT:]:
                os.remove(old.path)
    return delta
