"""Turns the revisions that users type into commits, and refuses when history is missing."""

from __future__ import annotations

from bughunt.core.errors import CouldNotCheck
from bughunt.snapshots.git import Git

_DEEPEN = (
    "This clone is shallow: run `git fetch --unshallow`, or in GitHub Actions set `fetch-depth: 0` on the checkout."
)
_FIRST_PARENT = ("~1", "^1", "~", "^")


def find_commit(git: Git, revision: str) -> str | None:
    return git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")


def commit_of(git: Git, revision: str) -> str:
    if commit := find_commit(git, revision):
        return commit
    advice = _DEEPEN if git.is_shallow else "Check its spelling, or fetch it first."
    raise CouldNotCheck(f"unknown revision `{revision}`. {advice}")


def base_commit_of(git: Git, revision: str) -> str | None:
    """Like `commit_of`, but the parent of a true first commit is None, the empty tree."""
    if commit := find_commit(git, revision):
        return commit
    for suffix in _FIRST_PARENT:
        child = find_commit(git, revision.removesuffix(suffix)) if revision.endswith(suffix) else None
        if child and not recorded_parents(git, child):
            return None
    return commit_of(git, revision)


def merge_base(git: Git, one: str, other: str) -> str:
    base = git.ask("merge-base", one, other)
    if base is None:
        advice = _DEEPEN if git.is_shallow else "Compare their trees with `diff A..B`."
        raise CouldNotCheck(f"{one[:7]} and {other[:7]} have no common ancestor. {advice}")
    if git.is_shallow and base not in (one, other) and _is_history_cut(git, one, other, base):
        raise CouldNotCheck(f"the merge base of {one[:7]} and {other[:7]} may be missing. {_DEEPEN}")
    return base


def recorded_parents(git: Git, commit: str) -> list[str]:
    """Reads the commit itself, because a shallow clone makes its oldest commits look like first ones."""
    header = git.start("cat-file", "commit", commit).output().partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]


def _is_history_cut(git: Git, one: str, other: str, base: str) -> bool:
    """Whether either side reaches the clone's edge before `base`: a newer merge base could lie past it."""
    edges = git.start("rev-list", "--max-parents=0", one, other, f"^{base}").output().split()
    return any(recorded_parents(git, commit) for commit in edges)
