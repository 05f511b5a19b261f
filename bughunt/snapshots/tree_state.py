"""The clean-tree check: is there uncommitted work, and is it as the run found it?"""

from __future__ import annotations

import os
from functools import cached_property
from typing import NamedTuple

from bughunt.snapshots.git import Git


class TreeCheck(NamedTuple):
    dirty_files: int
    unchanged: bool

    @property
    def clean(self) -> bool:
        return self.dirty_files == 0


class TreeState:
    """The work tree at one moment. git gathers it in the background, edits and new files side by side."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._root = git.work_tree()
        self._untracked = git.start("ls-files", "--others", "--exclude-standard", "-z")
        self._status = git.start(
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=no",
            "--ignore-submodules=dirty",
            settings=git.without_filters,
        )

    @cached_property
    def dirty_paths(self) -> list[str]:
        return [record[3:] for record in self._status.records()] + self._untracked.records()

    def fully_staged_paths(self) -> set[str]:
        """Those with a staged change and no further one on disk."""
        return {record[3:] for record in self._status.records() if record[1] == " "}

    @cached_property
    def signature(self) -> list[object]:
        """What is dirty and how. Reading it pins the moment."""
        stamps = ((path, _stamp(os.path.join(self._root, path))) for path in self.dirty_paths)
        return [*self._status.records(), *stamps]

    def check(self) -> TreeCheck:
        before, now = self.signature, TreeState(self._git)
        return TreeCheck(dirty_files=len(now.dirty_paths), unchanged=before == now.signature)


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
