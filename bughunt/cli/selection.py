"""The arguments that name a change, shared by every command that takes one."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from bughunt.core.errors import CouldNotCheck
from bughunt.snapshots.change import Change
from bughunt.snapshots.path_limits import PathLimits
from bughunt.snapshots.revisions import find_commit
from bughunt.snapshots.workspace import Workspace


class Selection(NamedTuple):
    workspace: Workspace
    change: Change
    limits: PathLimits


def add_change_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [REV | A..B | A...B] [-- PATH...]"
    parser.add_argument("revision", nargs="?", metavar="REV", help="what to compare with; by default HEAD")
    parser.add_argument("--staged", "--cached", action="store_true", help="check the index, not the work tree")


def selected_change(arguments: Namespace) -> Selection:
    workspace, revision = Workspace(arguments.folder, needs_git=True), arguments.revision
    is_path = revision and ".." not in revision and os.path.exists(os.path.join(workspace.folder, revision))
    if is_path and not find_commit(workspace.repository(), revision):
        raise CouldNotCheck(f"`{revision}` is a path, not a revision. Put paths after `--`.")
    return limited(workspace, workspace.change(revision, staged=arguments.staged), arguments.after_dashes)


def limited(workspace: Workspace, change: Change, paths: list[str]) -> Selection:
    limits = PathLimits(workspace.relative_paths(paths))
    limits.require_matches(change.head.files, change.base.files if change.base else ())
    return Selection(workspace, change, limits)
