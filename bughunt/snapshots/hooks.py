"""What a git hook, or the pre-commit framework, is asking about."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

from bughunt.snapshots import revisions, sources
from bughunt.snapshots.change import Change
from bughunt.snapshots.git import Git
from bughunt.snapshots.workspace import Workspace


def hook_change(workspace: Workspace, files: Sequence[str]) -> Change:
    """A range if pre-commit names one, whole files if it passes some that are not staged, else the commit."""
    git = workspace.repository()
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if start and end:
        base, head = revisions.base_commit_of(git, start), revisions.commit_of(git, end)
        if base and (git.is_shallow or git.ask("merge-base", base, head)):
            base = revisions.merge_base(git, base, head)
        return workspace.between(base, head)
    merged = _merge_heads(git)
    is_committing = "GIT_INDEX_FILE" in os.environ
    if files and not is_committing and not _are_staged(workspace, files, merged):
        return Change(None, workspace.tree())
    staged = workspace.change(staged=True)
    return Change(staged.base, staged.head, sources.commit_snapshots(git, workspace.blobs, *merged))


def _merge_heads(git: Git) -> list[str]:
    with suppress(FileNotFoundError), open(os.path.join(git.git_dir, "MERGE_HEAD"), encoding="ascii") as file:
        return file.read().split()
    # `git merge` runs its hook before it writes that file, and names each commit in a variable.
    return sorted(name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_"))


def _are_staged(workspace: Workspace, files: Sequence[str], merged: list[str]) -> bool:
    """`pre-commit run --all-files` and `--files` set no variable. They show only in the files that they pass."""
    git, staged = workspace.repository(), workspace.fully_staged_paths()
    for commit in merged:
        staged.update(git.start("diff-index", "--cached", "--name-only", "-z", commit).records())
    return staged.issuperset(files)
