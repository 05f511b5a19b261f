"""The sentences that the formats for people share."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from bughunt.core.naming import counted
from bughunt.engine.history import Delta
from bughunt.engine.results import Outcome, Reported, Suppression
from bughunt.reports.report import Report
from bughunt.snapshots.sources import EMPTY, WORK_TREE
from bughunt.snapshots.tree_state import TreeCheck

if TYPE_CHECKING:
    from bughunt.fixes.siblings.search import Sibling

_SIDE_NAMES = {WORK_TREE: "work tree", EMPTY: "empty tree"}
_SHORTEST_COMMIT_ID = 40
SIBLING = "sibling"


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
        found = (
            f"No {'other ' if outcome.suppressed or outcome.accepted else ''}bugs found."
            if outcome.seams
            else "No Python, TypeScript, JavaScript or SQL source to check."
        )
    incomplete = f"Incomplete: {' and '.join(gaps)}." if gaps else ""
    silenced = f"{len(outcome.suppressed)} suppressed." if outcome.suppressed else ""
    accepted = f"{len(outcome.accepted)} in the baseline." if outcome.accepted else ""
    kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(Counter(outcome.left_out.values()).items()))
    return " ".join(filter(None, (found, incomplete, silenced, accepted, kinds and f"Files left out: {kinds}.")))


def closing(report: Report) -> list[str]:
    delta = [since_last_run(report.delta)] if report.delta else []
    return [*report.notes, verdict(report.outcome), *fixes(report), *delta, tree_check(report.tree)]


def fixes(report: Report) -> list[str]:
    fixed, left = len(report.outcome.fixed), len(report.siblings)
    others = f"{counted(left, 'other place')} may need the same fix."
    return [f"This change fixes {counted(fixed, 'finding')}."] * bool(fixed) + [others] * bool(left)


def remaining(sibling: Sibling) -> str:
    fix = f"{sibling.fixed_at.path}:{sibling.fixed_at.line}"
    if sibling.rule is None:
        return f"{sibling.message}, which the change adds at {fix}"
    return f"{sibling.message} [{sibling.rule}]; it shares {sibling.shares} with the fix of {fix}"


def told(finding: Reported, *, suggests: bool) -> str:
    """A whole finding as one text, for formats that have a single field for it."""
    lines = [finding.message, f"trigger: {finding.trigger}"]
    lines += [f"see {place.path}:{place.line}: {note}" for place, note in finding.related]
    return "\n".join([*lines, *([f"remedy: {finding.remedy}"] if suggests else [])])


def suppressing(comment: Suppression) -> str:
    return f"ignore[{', '.join(comment.rules)}]: {comment.reason or 'no reason given'}"


class Notice(NamedTuple):
    """Not a finding, but something about a file that a reviewer must get to see in every format."""

    kind: str
    path: str
    line: int
    text: str


def notices(report: Report) -> list[Notice]:
    outcome = report.outcome
    skipped = [Notice("skipped", each.path, 1, f"not fully checked: {each.reason}") for each in outcome.skipped]
    added = [
        Notice("suppression-added", each.path, each.line, f"this change adds {suppressing(each)}")
        for each in outcome.added_suppressions
    ]
    return skipped + added + [Notice(SIBLING, *each.location[:2], remaining(each)) for each in report.siblings]


def since_last_run(delta: Delta) -> str:
    return f"Since the last run: {delta.new} new, {delta.still_open} still open, {delta.fixed} fixed."


def tree_check(tree: TreeCheck | None) -> str:
    if tree is None:
        return "Tree: no git work tree to check."
    state = "clean" if tree.clean else f"{counted(tree.dirty_files, 'file')} with uncommitted changes"
    return f"Tree: {state}, {'as this run found it' if tree.unchanged else 'and it CHANGED during this run'}."
