"""Read-only questions to git about the guilty change. None asks who made it."""

from __future__ import annotations

from bughunt.investigation.records import UNCOMMITTED
from bughunt.snapshots.change import Change
from bughunt.snapshots.git import Git
from bughunt.snapshots.workspace import Workspace

_PLAIN_LOG = ("--no-show-signature", "--no-textconv", "--no-ext-diff", "--no-patch")


def change_of(workspace: Workspace, commit: str, parent: str) -> Change:
    return Change(workspace.tree(parent), workspace.tree(None if commit == UNCOMMITTED else commit))


def subject_of(git: Git, commit: str) -> str:
    return "" if commit == UNCOMMITTED else logged(git, "-1", commit)[0][1]


def logged(git: Git, *arguments: str) -> list[tuple[str, str]]:
    """The id and subject of each commit that `git log` lists; none where the history is not at hand."""
    listing = git.ask("log", *_PLAIN_LOG, "--format=%H %s", *arguments) or ""
    return [(commit, subject) for commit, _, subject in (line.partition(" ") for line in listing.splitlines())]


def last_writers(git: Git, commit: str, path: str, line: int, count: int) -> list[str]:
    """The commits that wrote these lines, as they stood at `commit`."""
    listing = git.ask("blame", "--no-textconv", "--root", "-l", "-s", f"-L{line},+{count}", commit, "--", path) or ""
    return list(dict.fromkeys(row.split()[0] for row in listing.split("\n") if row and not row.startswith("^")))
