"""`bughunt scan`."""

from argparse import ArgumentParser, Namespace

from bughunt.cli.hunting import add_hunt_arguments, hunt_and_report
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
    workspace = Workspace(arguments.folder, needs_git=arguments.rev is not None)
    change = Change(None, workspace.tree(arguments.rev))
    return hunt_and_report(limited(workspace, change, [*arguments.paths, *arguments.after_dashes] or ["."]), arguments)
