"""`bughunt diff`."""

from argparse import ArgumentParser, Namespace

from bughunt.cli.loading import engine_loading
from bughunt.cli.options import add_hunt_arguments
from bughunt.cli.selection import add_change_arguments, selected_change


def add_arguments(parser: ArgumentParser) -> None:
    add_change_arguments(parser)
    add_hunt_arguments(parser)


def run(arguments: Namespace) -> int:
    with engine_loading():
        selection = selected_change(arguments)
    from bughunt.cli.hunting import hunt_and_report

    return hunt_and_report(selection, arguments)
