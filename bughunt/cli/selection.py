"""The arguments that name a change, shared by every command that takes one."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from bughunt.cli.files import read_named, text_from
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
    parser.add_argument("--patch", metavar="FILE", help="check a unified diff; - is standard input")
    parser.add_argument("--pr", metavar="N", type=int, help="check a GitHub pull request, through gh")


def selected_change(arguments: Namespace) -> Selection:
    if arguments.staged + (arguments.patch is not None) + (arguments.pr is not None) > 1:
        raise CouldNotCheck("give only one of --staged, --patch and --pr.")
    if arguments.patch is not None or arguments.pr is not None:
        workspace = Workspace(arguments.folder, needs_git=False)
        return limited(workspace, _patched(workspace, arguments), arguments.after_dashes)
    workspace, revision = Workspace(arguments.folder, needs_git=True), arguments.revision
    is_path = revision and ".." not in revision and os.path.exists(os.path.join(workspace.folder, revision))
    if is_path and not find_commit(workspace.repository(), revision):
        raise CouldNotCheck(f"`{revision}` is a path, not a revision. Put paths after `--`.")
    return limited(workspace, workspace.change(revision, staged=arguments.staged), arguments.after_dashes)


def _patched(workspace: Workspace, arguments: Namespace) -> Change:
    from bughunt.snapshots.patches import patch_change
    from bughunt.snapshots.pull_requests import pull_request_diff

    if arguments.pr is not None:
        name = f"pull request {arguments.pr}"
        text = text_from(name, pull_request_diff(workspace.folder, arguments.pr))
    elif arguments.patch == "-":
        name = "standard input"
        text = text_from(name, sys.stdin.buffer.read())
    else:
        name, text = arguments.patch, read_named(arguments, arguments.patch)
    return patch_change(workspace, name, text, arguments.revision)


def limited(workspace: Workspace, change: Change, paths: list[str]) -> Selection:
    limits = PathLimits(workspace.relative_paths(paths))
    limits.require_matches(workspace.root, change.head.files, change.base.files if change.base else ())
    return Selection(workspace, change, limits)
