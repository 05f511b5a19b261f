"""`bughunt scan`."""

import os
from argparse import ArgumentParser, Namespace

from bughunt.cli.hunting import hunt_and_report
from bughunt.cli.options import add_hunt_arguments
from bughunt.cli.selection import limited
from bughunt.snapshots.change import Change
from bughunt.snapshots.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, folders or globs; by default the current folder"
    )
    parser.add_argument("--rev", help="scan this revision, not the files on disk")
    add_hunt_arguments(parser)


def run(arguments: Namespace) -> int:
    named = [*arguments.paths, *arguments.after_dashes] or ["."]
    paths = [os.path.normpath(os.path.join(os.path.realpath(arguments.folder), path)) for path in named]
    workspace = Workspace(arguments.folder, needs_git=arguments.rev is not None)
    if arguments.rev is None and not any(
        os.path.join(path, "").startswith(os.path.join(workspace.root, "")) for path in paths
    ):
        # The paths are in another project, which is then their context.
        common = os.path.commonpath(paths)
        workspace, named = (
            Workspace(common if os.path.isdir(common) else os.path.dirname(common), needs_git=False),
            paths,
        )
    return hunt_and_report(limited(workspace, Change(None, workspace.tree(arguments.rev)), named), arguments)
