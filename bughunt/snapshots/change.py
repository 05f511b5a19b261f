"""The difference between two snapshots."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from posixpath import basename

from bughunt.core.errors import Unreadable
from bughunt.snapshots.kinds import is_checked
from bughunt.snapshots.snapshot import Snapshot


class Change:
    """`base` is None in a scan, where every file counts as touched.

    `merged` holds the other parents of a merge. `gaps` says, for files that are known only in part, why.
    """

    def __init__(
        self, base: Snapshot | None, head: Snapshot, merged: Sequence[Snapshot] = (), gaps: dict[str, str] | None = None
    ) -> None:
        self.base = base
        self.head = head
        self.merged = merged
        self.gaps = gaps or {}
        self._old = base.files if base else {}

    @cached_property
    def touched(self) -> list[str]:
        """Paths at head that are new or edited."""
        old = self._old
        return sorted(path for path, blob in self.head.files.items() if old.get(path) != blob)

    @cached_property
    def removed(self) -> list[str]:
        """Paths at base that are gone, the old names of renamed files among them."""
        return sorted(self._old.keys() - self.head.files.keys())

    @cached_property
    def renamed_from(self) -> dict[str, str]:
        """New path to old, for files that moved with the same content or the same name."""
        by_blob = {self._old[path]: path for path in self.removed}
        by_name = {basename(path): path for path in self.removed}
        added = [path for path in self.touched if path not in self._old]
        moves = {path: by_blob.pop(blob) for path in added if (blob := self.head.files[path]) in by_blob}
        for path in added:
            old = by_name.get(basename(path))
            if old and path not in moves and self._old[old] in by_blob and self._are_alike(old, path):
                moves[path] = by_blob.pop(self._old[old])
        return moves

    def old_path(self, path: str) -> str | None:
        """Where the file at `path` was at base; None if it is new."""
        return path if path in self._old else self.renamed_from.get(path)

    def _are_alike(self, old: str, new: str) -> bool:
        if self.base is None or not is_checked(new):
            return False
        try:
            before, after = set(self.base.text(old).splitlines()), set(self.head.text(new).splitlines())
        except Unreadable:
            return False
        return 2 * len(before & after) > max(len(before), len(after))
