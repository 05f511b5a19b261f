"""Which files a run examines: those that the change touches and no setting leaves out, and their dependents."""

from __future__ import annotations

from bughunt.engine.catalogue import seam_profiles
from bughunt.engine.examine import contained
from bughunt.resolve.repo import Repo
from bughunt.snapshots.change import Change
from bughunt.snapshots.kinds import is_checked
from bughunt.snapshots.path_limits import PathLimits

EXCLUDED = "excluded"


class Coverage:
    """`touched` is all of the change within `limits`. Its source files are either `chosen` or `left_out`."""

    def __init__(self, change: Change, head: Repo, limits: PathLimits) -> None:
        self._change, self._head, self._limits = change, head, limits
        self._excluded, self._included = PathLimits(head.settings.exclude), PathLimits(head.settings.include)
        self.touched = [path for path in change.touched if path in limits]
        reasons = {path: self.why_left_out(path) for path in self.touched if is_checked(path)}
        self.left_out = {path: reason for path, reason in reasons.items() if reason}
        self.chosen = [path for path, reason in reasons.items() if not reason]

    def why_left_out(self, path: str) -> str | None:
        if self._change.base is None and self._limits.names(path):
            return None
        if self._excluded.limits and path in self._excluded:
            return EXCLUDED
        return None if self._included.limits and path in self._included else self._change.head.why_left_out(path)

    def dependents(self, crashes: list[str]) -> list[str]:
        """Other files whose findings the touched ones can alter."""
        change, head = self._change, self._head
        if change.base is None and len(self.chosen) + len(self.left_out) == sum(map(is_checked, change.head.files)):
            return []
        removed = (path for path in change.removed if path in self._limits and is_checked(path))
        found: set[str] = set()
        for path in (*self.chosen, *(path for path in removed if not self.why_left_out(path))):
            for profile in seam_profiles():
                if profile.dependents:
                    with contained(f"finding what depends on a change to the {profile.seam} seam", path, crashes):
                        found.update(profile.dependents(head, path))
        return sorted(path for path in found.difference(self.chosen) if path in head and not self.why_left_out(path))
