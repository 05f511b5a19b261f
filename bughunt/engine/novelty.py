"""Which findings a change brings in: head minus base, and minus the baseline."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from bughunt.core.errors import CouldNotCheck
from bughunt.engine.identity import subtract
from bughunt.engine.results import Reported
from bughunt.engine.saved import Accepted, as_accepted
from bughunt.resolve.repo import Repo
from bughunt.snapshots.blobs import ABSENT
from bughunt.snapshots.change import Change
from bughunt.snapshots.kinds import is_checked

Examine = Callable[[Repo, Iterable[str], list[Reported]], list[Reported]]
"""The findings in some files of a repository that are like the ones given: of the same rules, and as silent."""


def not_at_base(findings: list[Reported], head: Repo, examined: Examine) -> list[Reported]:
    """Examines the base only for the rules and files that fired, then further if code may have moved."""
    base, change = head.before, head.change
    if base is None or change is None or not findings:
        return findings
    fired = {change.old_path(path) or path for finding in findings for path in (finding.examined, finding.path)}
    for path in sorted(fired):
        if path in base and base.snapshot.is_absent(path):
            raise CouldNotCheck(f"the base's {path} cannot be compared: {ABSENT}.")
    at_base = examined(base, fired, findings)
    findings, unpaired = subtract(findings, at_base, change.renamed_from, across_files=False)
    if not findings:
        return []
    sources = {path for path in (*change.touched, *change.removed) if is_checked(path)} - fired
    seen = {(finding.rule, finding.location) for finding in at_base}
    elsewhere = [old for old in examined(base, sources, findings) if (old.rule, old.location) not in seen]
    if elsewhere:
        # A finding that is still in its file has been copied, not moved.
        new_paths = {old: new for new, old in change.renamed_from.items()}
        staying = examined(head, {new_paths.get(old.examined, old.examined) for old in elsewhere}, findings)
        fresh = {(finding.rule, finding.location) for finding in findings}
        staying = [finding for finding in staying if (finding.rule, finding.location) not in fresh]
        _, elsewhere = subtract(staying, elsewhere, change.renamed_from, across_files=False)
    return subtract(findings, unpaired + elsewhere, change.renamed_from, across_files=True)[0]


def not_accepted(
    new: list[Reported], known: list[Reported], baseline: Sequence[Accepted], change: Change
) -> list[Reported]:
    """Findings that the base has use up their entries first, so that an entry cannot cover their twins too."""
    if not (new and baseline):
        return new
    renames = change.renamed_from
    _, unused = subtract([as_accepted(each) for each in known], list(baseline), renames, across_files=False)
    entries = [as_accepted(each) for each in new]
    left, unused = subtract(entries, unused, renames, across_files=False)
    homeless = [entry for entry in unused if entry.path not in change.head.files]
    remaining = {id(entry) for entry in subtract(left, homeless, renames, across_files=True)[0]}
    return [finding for finding, entry in zip(new, entries, strict=True) if id(entry) in remaining]
