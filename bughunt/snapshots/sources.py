"""Where snapshots come from: a commit, the index, the work tree or a plain folder."""

from __future__ import annotations

import os

from bughunt.core.errors import CouldNotCheck
from bughunt.snapshots.blobs import Blobs
from bughunt.snapshots.git import Git, Job
from bughunt.snapshots.kinds import is_checked, is_vendored
from bughunt.snapshots.snapshot import Snapshot
from bughunt.snapshots.tree_state import TreeState

WORK_TREE = "worktree"
INDEX = "index"
EMPTY = "empty"
UNPATCHED = "unpatched"
PATCHED = "patched"
_REGULAR_FILE = "100"
_UNWATCHED = "hSs"
_NEVER_SOURCE = frozenset({".git", ".hg", ".tox", ".venv", "__pycache__", "node_modules", "site-packages"})


def commit_snapshots(git: Git, blobs: Blobs, *commits: str | None) -> list[Snapshot]:
    """The trees of these commits, listed side by side. None stands for the empty tree."""
    jobs = [git.start("ls-tree", "-r", "-z", "--full-tree", commit) if commit else None for commit in commits]
    return [
        Snapshot(commit or EMPTY, _listed(job, blob_field=2) if job else {}, blobs)
        for commit, job in zip(commits, jobs, strict=True)
    ]


def index_snapshot(git: Git, blobs: Blobs) -> Snapshot:
    git.work_tree()
    unmerged, listing = git.start("ls-files", "--unmerged", "-z"), git.start("ls-files", "--stage", "-z")
    if conflicts := unmerged.records():
        path = conflicts[0].partition("\t")[2]
        raise CouldNotCheck(
            f"{path} has an unresolved conflict, so it has no staged version. Resolve and `git add` it."
        )
    files = _listed(listing, blob_field=1)
    blobs.note_checkout(git.work_tree(), files)
    return Snapshot(INDEX, files, blobs)


def work_tree_snapshot(git: Git, blobs: Blobs, state: TreeState, *, with_hidden_edits: bool) -> Snapshot:
    """The index, with every edited or untracked file read from disk.

    git hides the edits to files marked assume-unchanged or skip-worktree.
    """
    marks = git.start("ls-files", "-v", "-z") if with_hidden_edits else None
    files = _listed(git.start("ls-files", "--stage", "-z"), blob_field=1)
    for record in marks.records() if marks else ():
        if record[0] in _UNWATCHED and record[2:] in files:
            _add_from_disk(files, git.work_tree(), record[2:], blobs)
    for path in state.dirty_paths:
        files.pop(path, None)
        _add_from_disk(files, git.work_tree(), path, blobs)
    blobs.note_checkout(git.work_tree(), files)
    return Snapshot(WORK_TREE, files, blobs)


def folder_snapshot(root: str) -> Snapshot:
    blobs = Blobs()
    files: dict[str, str] = {}
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(set(folders) - _NEVER_SOURCE)
        for name in sorted(names):
            _add_from_disk(files, root, os.path.relpath(os.path.join(folder, name), root).replace(os.sep, "/"), blobs)
    return Snapshot(WORK_TREE, files, blobs)


def _add_from_disk(files: dict[str, str], root: str, path: str, blobs: Blobs) -> None:
    location = os.path.join(root, path)
    if os.path.isfile(location) and not os.path.islink(location):
        files[path] = blobs.add_file(location, now=is_checked(path) and not is_vendored(path))


def _listed(job: Job, blob_field: int) -> dict[str, str]:
    entries = (record.partition("\t") for record in job.records() if record.startswith(_REGULAR_FILE))
    return {path: fields.split(" ")[blob_field] for fields, _, path in entries}
