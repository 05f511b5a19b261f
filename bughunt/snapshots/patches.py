"""The change that a patch makes, whether or not the tree already contains it."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress

from bughunt.core.errors import Unreadable
from bughunt.snapshots.blobs import Blobs
from bughunt.snapshots.change import Change
from bughunt.snapshots.git import Git
from bughunt.snapshots.hunks import applied, fragments
from bughunt.snapshots.kinds import is_checked
from bughunt.snapshots.patch_file import Edit, edits_in
from bughunt.snapshots.revisions import find_commit
from bughunt.snapshots.snapshot import Snapshot, decoded
from bughunt.snapshots.sources import PATCHED, UNPATCHED
from bughunt.snapshots.workspace import Workspace

_NO_REPOSITORY = "there is no repository, so only what the hunks show was checked"
_NO_FIT = "the patch does not fit this tree, so only what the hunks show was checked"
_NO_TEXT = "the patch gives it as binary; make the patch with `git diff --text`"
_BINARY = "\0"


def patch_change(workspace: Workspace, name: str, text: str, revision: str | None = None) -> Change:
    git = workspace.git
    tree = _context(workspace, revision)
    [here] = workspace.relative_paths(["."])

    def locate(path: str) -> str | None:
        if tree is None:
            return path if os.path.isfile(os.path.join(workspace.root, path)) else None
        return next((each for each in (path, posixpath.join(here, path)) if each in tree.files), None)

    edits = edits_in(name, text, locate)
    # A plain folder is context only if it holds what the patch is about: it could be a whole home folder.
    if tree is None and any(locate(path) for edit in edits for path in (edit.old, edit.new) if path):
        tree = workspace.tree()
    context = tree or Snapshot("", {}, Blobs())
    before: dict[str, bytes | None] = {}
    after: dict[str, bytes | None] = {}
    gaps = {}
    for chain in _chains(edits):
        old, new = chain[0].old, chain[-1].new
        old_text, new_text, gap = _versions(chain, context, git)
        if new and (gap or tree is None):
            gaps[new] = _NO_REPOSITORY if tree is None and gap != _NO_TEXT else gap
        if not gap or is_checked(new or old or ""):
            _record(before, old, old_text, vacated=new)
            _record(after, new, new_text, vacated=None if chain[0].is_copy else old)
    return Change(context.edited(before, UNPATCHED), context.edited(after, PATCHED), gaps=gaps)


def _context(workspace: Workspace, revision: str | None) -> Snapshot | None:
    git = workspace.git
    if revision is None and (git is None or (git.root is None and not (revision := find_commit(git, "HEAD")))):
        return None
    return workspace.tree(revision)


def _record(side: dict[str, bytes | None], path: str | None, text: str, vacated: str | None) -> None:
    if vacated:
        side.setdefault(vacated, None)
    if path:
        side[path] = text.encode()


def _chains(edits: Iterable[Edit]) -> list[list[Edit]]:
    """The edits of each file in order, followed through renames."""
    chains: list[list[Edit]] = []
    by_latest_path: dict[str | None, list[Edit]] = {}
    for edit in edits:
        chain = by_latest_path.pop(edit.old, []) if edit.old and not edit.is_copy else []
        chains += [] if chain else [chain]
        chain.append(edit)
        by_latest_path[edit.new] = chain
    return chains


def _versions(chain: list[Edit], tree: Snapshot, git: Git | None) -> tuple[str, str, str]:
    """One file's text before and after, and why they are incomplete, if they are."""
    old, new, series = chain[0].old, chain[-1].new, [edit.hunks for edit in chain]
    if any(edit.is_binary for edit in chain):
        return "", _BINARY, _NO_TEXT
    unpatched, patched = _text(tree, old) if old else "", _text(tree, new) if new else ""
    forwards = None if unpatched is None else applied(unpatched, series, backwards=False)
    backwards = None if patched is None else applied(patched, series, backwards=True)
    if patched is not None and backwards and old and (not forwards or backwards[:2] > forwards[:2]):
        return backwards.text, patched, ""
    if not forwards and git and chain[0].old_blob:
        # The tree has moved on, but the repository may still hold the version that the patch was made from.
        unpatched = _stored_text(git, tree.blobs, chain[0].old_blob)
        forwards = None if unpatched is None else applied(unpatched, series, backwards=False)
    if unpatched is not None and forwards:
        return unpatched, forwards.text, ""
    return (*fragments(series), _NO_FIT)


def _text(tree: Snapshot, path: str) -> str | None:
    with suppress(Unreadable):
        return tree.text(path) if path in tree.files else None
    return None


def _stored_text(git: Git, blobs: Blobs, abbreviation: str) -> str | None:
    with suppress(Unreadable):
        blob = git.ask("rev-parse", "--verify", "--quiet", f"{abbreviation}^{{blob}}")
        return decoded(blobs.read(blob)) if blob else None
    return None
