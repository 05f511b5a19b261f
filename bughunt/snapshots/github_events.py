"""Picks the commits to compare for a GitHub Actions event, and fetches those that the checkout lacks."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from bughunt.core.errors import CouldNotCheck
from bughunt.snapshots import revisions
from bughunt.snapshots.git import Git, Job

_DEEPER = ("--deepen=50", "--deepen=500", "--unshallow")


class Span(NamedTuple):
    base: str | None
    """None when there is nothing to compare with, and all of `head` is checked."""
    head: str
    judge: str
    """The commit whose settings and baseline apply."""
    note: str = ""


def span_of(git: Git, name: str, event: Mapping[str, Any]) -> Span | None:
    """None for the deletion of a branch, which brings no code."""
    try:
        if "pull_request" in event:
            return _pull_request(git, event["pull_request"])
        if name == "merge_group":
            base, head = (_fetched(git, event["merge_group"][key]) for key in ("base_sha", "head_sha"))
            return Span(base, head, base)
        if name == "push":
            return _push(git, event) if event["after"].strip("0") else None
    except (KeyError, TypeError, AttributeError) as error:
        raise CouldNotCheck(f"the payload of the {name} event is incomplete: {error}.") from None
    head = revisions.commit_of(git, "HEAD")
    return Span(None, head, head, f"A {name} event names no change, so every file was checked.")


def _pull_request(git: Git, request: Mapping[str, Any]) -> Span:
    checked_out = revisions.commit_of(git, "HEAD")
    parents = revisions.recorded_parents(git, checked_out)
    if parents[1:] == [request["head"]["sha"]]:
        # GitHub's trial merge. The payload's base can be older than its first parent, which would blame others' work.
        base = _fetched(git, parents[0])
        return Span(base, checked_out, base)
    target, head = _fetched(git, request["base"]["sha"]), _fetched(git, request["head"]["sha"])
    return Span(_merge_base(git, target, head), head, target)


def _push(git: Git, event: Mapping[str, Any]) -> Span:
    head, before = _fetched(git, event["after"]), event["before"]
    default_branch = event["repository"]["default_branch"]
    is_default, is_new = event["ref"] == f"refs/heads/{default_branch}", not before.strip("0")
    if not is_new and not event.get("forced"):
        with suppress(CouldNotCheck):
            return Span(_fetched(git, before), head, head)
    try:
        if not is_default:
            return Span(_merge_base(git, _tip_of(git, default_branch), head), head, head)
        if not is_new:
            return Span(_merge_base(git, _fetched(git, before), head), head, head)
    except CouldNotCheck as problem:
        return Span(None, head, head, f"Every file was checked, for lack of a base: {problem}")
    return Span(None, head, head, f"This is the first push to {default_branch}, so every file was checked.")


def _fetched(git: Git, commit: str) -> str:
    if not commit or commit.strip("0123456789abcdef"):
        raise CouldNotCheck(f"the event names `{commit}`, which is not a commit id.")
    if not revisions.find_commit(git, commit):
        _fetch(git, commit)
    return revisions.commit_of(git, commit)


def _tip_of(git: Git, branch: str) -> str:
    if tip := revisions.find_commit(git, f"refs/remotes/origin/{branch}"):
        return tip
    _fetch(git, f"refs/heads/{branch}")
    return revisions.commit_of(git, "FETCH_HEAD")


def _merge_base(git: Git, one: str, other: str) -> str:
    for depth in _DEEPER if git.is_shallow else ():
        with suppress(CouldNotCheck):
            return revisions.merge_base(git, one, other)
        _start_fetch(git, [depth], one, other).succeeded()
    return revisions.merge_base(git, one, other)


def _fetch(git: Git, name: str) -> None:
    """A depth would make a full clone shallow."""
    job = _start_fetch(git, ["--depth=1"] if git.is_shallow else [], name)
    if not job.succeeded():
        raise CouldNotCheck(f"cannot fetch {name}: {job.complaint}. Set `fetch-depth: 0` on the checkout.")


def _start_fetch(git: Git, options: list[str], *names: str) -> Job:
    return git.start("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *options, "origin", *names)
