"""The sentences that the formats for people share."""

from __future__ import annotations

from collections import Counter

from bughunt.core.naming import counted
from bughunt.engine.history import Delta
from bughunt.engine.results import Outcome
from bughunt.snapshots.sources import EMPTY, WORK_TREE
from bughunt.snapshots.tree_state import TreeCheck

_SIDE_NAMES = {WORK_TREE: "work tree", EMPTY: "empty tree"}
_SHORTEST_COMMIT_ID = 40


def heading(outcome: Outcome) -> str:
    compared = f"{_side(outcome.base)}..{_side(outcome.head)}" if outcome.base else f"scan of {_side(outcome.head)}"
    seams = ", ".join(f"{seam} ({len(paths)})" for seam, paths in outcome.paths_by_seam().items())
    return f"bughunt: {compared}, {counted(len(outcome.seams), 'file')}" + (f"; seams: {seams}" if seams else "")


def _side(label: str) -> str:
    return label[:7] if len(label) >= _SHORTEST_COMMIT_ID and label.isalnum() else _SIDE_NAMES.get(label, label)


def verdict(outcome: Outcome) -> str:
    """Never says that all is well when part of the change was not checked."""
    levels = Counter(finding.severity.label for finding in outcome.findings)
    gaps = [f"{counted(len(outcome.skipped), 'file')} not fully checked"] if outcome.skipped else []
    gaps += [f"{counted(len(outcome.crashes), 'check')} crashed"] if outcome.crashes else []
    if levels:
        found = f"{counted(levels.total(), 'finding')}: {', '.join(f'{n} {level}' for level, n in levels.items())}."
    elif gaps:
        found = ""
    else:
        found = "No bugs found." if outcome.seams else "No Python, TypeScript, JavaScript or SQL source to check."
    incomplete = f"Incomplete: {' and '.join(gaps)}." if gaps else ""
    silenced = f"{len(outcome.suppressed)} suppressed." if outcome.suppressed else ""
    kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(Counter(outcome.left_out.values()).items()))
    return " ".join(filter(None, (found, incomplete, silenced, kinds and f"Files left out: {kinds}.")))


def since_last_run(delta: Delta) -> str:
    return f"Since the last run: {delta.new} new, {delta.still_open} still open, {delta.fixed} fixed."


def tree_check(tree: TreeCheck | None) -> str:
    if tree is None:
        return "Tree: no git work tree to check."
    state = "clean" if tree.clean else f"{counted(tree.dirty_files, 'file')} with uncommitted changes"
    return f"Tree: {state}, {'as this run found it' if tree.unchanged else 'and it CHANGED during this run'}."
