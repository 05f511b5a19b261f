"""The place where bughunt was asked to work, and the changes that can be named in it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property

from bughunt.core.errors import CouldNotCheck
from bughunt.snapshots import revisions, sources
from bughunt.snapshots.blobs import Blobs
from bughunt.snapshots.change import Change
from bughunt.snapshots.git import Git, NotARepository
from bughunt.snapshots.snapshot import Snapshot
from bughunt.snapshots.tree_state import TreeCheck, TreeState


class Workspace:
    """A work tree, a bare repository or, where `needs_git` is false, a plain folder."""

    def __init__(self, folder: str, *, needs_git: bool, may_fetch: bool = False) -> None:
        if not os.path.isdir(folder):
            raise CouldNotCheck(f"{folder} is not a folder.")
        self.folder = os.path.realpath(folder)
        self.git: Git | None = None
        try:
            self.git = Git(self.folder, may_fetch=may_fetch)
        except NotARepository:
            if needs_git:
                raise
        self.root = (self.git and self.git.root) or self.folder
        self.blobs = Blobs(self.git)
        self._state = TreeState(self.git) if self.git and self.git.root else None

    def change(self, revision: str | None = None, *, staged: bool = False) -> Change:
        """The change that `diff` names with these arguments."""
        git = self.repository()
        if revision is not None and ".." in revision:
            if staged:
                raise CouldNotCheck("--staged compares the index with one revision, not with a range.")
            return self._of_range(revision)
        git.work_tree()
        head = revisions.find_commit(git, "HEAD")
        base = head if revision is None else revisions.base_commit_of(git, revision)
        if base and head and base != head:
            base = revisions.merge_base(git, base, head)
        [before] = sources.commit_snapshots(git, self.blobs, base)
        after = sources.index_snapshot(git, self.blobs) if staged else self._work_tree(git, with_hidden_edits=False)
        return Change(before, after)

    def between(self, base: str | None, head: str) -> Change:
        """Both are commit ids. None stands for the empty tree."""
        before, after = sources.commit_snapshots(self.repository(), self.blobs, base, head)
        return Change(before, after)

    def tree(self, revision: str | None = None) -> Snapshot:
        """The files at `revision`, or as they are on disk."""
        if revision is not None:
            git = self.repository()
            return sources.commit_snapshots(git, self.blobs, revisions.commit_of(git, revision))[0]
        if self.git is None:
            return sources.folder_snapshot(self.root)
        return self._work_tree(self.git, with_hidden_edits=True)

    def repository(self) -> Git:
        if self.git is None:
            raise NotARepository(f"{self.folder} is not in a git repository, so it has no revisions.")
        return self.git

    def relative_paths(self, paths: Sequence[str]) -> list[str]:
        """Paths as typed, made relative to the root. The root itself is the empty string."""
        found = []
        for path in paths:
            folder, name = os.path.split(os.path.normpath(os.path.join(self.folder, path)))
            relative = os.path.relpath(os.path.join(os.path.realpath(folder), name), self.root).replace(os.sep, "/")
            if relative == ".." or relative.startswith("../"):
                raise CouldNotCheck(f"{path} is outside {self.root}. Name its project with -C.")
            found.append("" if relative == "." else relative)
        return found

    def pin_tree_state(self) -> None:
        """Fixes the moment against which `check_tree` compares."""
        if self._state:
            _ = self._state.signature

    def fully_staged_paths(self) -> set[str]:
        return self._state.fully_staged_paths() if self._state else set()

    def check_tree(self) -> TreeCheck | None:
        return self._state.check() if self._state else None

    @cached_property
    def branch(self) -> str:
        return (self.git and self.git.ask("symbolic-ref", "--quiet", "HEAD")) or "HEAD"

    def _work_tree(self, git: Git, *, with_hidden_edits: bool) -> Snapshot:
        git.work_tree()
        assert self._state is not None
        self.pin_tree_state()
        return sources.work_tree_snapshot(git, self.blobs, self._state, with_hidden_edits=with_hidden_edits)

    def _of_range(self, span: str) -> Change:
        git = self.repository()
        from_merge_base = "..." in span
        left, _, right = span.partition("..." if from_merge_base else "..")
        base, head = revisions.base_commit_of(git, left or "HEAD"), revisions.commit_of(git, right or "HEAD")
        if base and from_merge_base:
            base = revisions.merge_base(git, base, head)
        return self.between(base, head)
