"""`bughunt pre-commit`, the entry of the hook in `.pre-commit-hooks.yaml`."""

import os
from argparse import ArgumentParser, Namespace

from bughunt.cli.loading import engine_loading
from bughunt.cli.options import add_hunt_arguments
from bughunt.cli.selection import Selection
from bughunt.core.naming import counted
from bughunt.snapshots.hooks import hook_change
from bughunt.snapshots.kinds import is_checked
from bughunt.snapshots.path_limits import PathLimits
from bughunt.snapshots.workspace import Workspace

_NO_PATH = "\0"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="as the pre-commit framework passes them")
    add_hunt_arguments(parser)


def run(arguments: Namespace) -> int:
    with engine_loading():
        workspace = Workspace(arguments.folder, needs_git=True)
        files = workspace.relative_paths([*arguments.files, *arguments.after_dashes])
        change = hook_change(workspace, files)
    from bughunt.cli.hunting import hunt_and_report

    if change.merged or not (files or "PRE_COMMIT" in os.environ):
        return hunt_and_report(Selection(workspace, change, PathLimits()), arguments)
    # The framework applies the user's `files` and `exclude`, but it never passes deleted files.
    limits = PathLimits([*files, *change.removed] or [_NO_PATH], typed=False)
    withheld = 0 if files else sum(map(is_checked, change.touched))
    notes = [f"pre-commit's filters kept {counted(withheld, 'changed source file')} from being checked."]
    return hunt_and_report(Selection(workspace, change, limits), arguments, notes if withheld else ())
