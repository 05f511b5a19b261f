"""`bughunt diff`."""

from argparse import ArgumentParser, Namespace

from bughunt.cli.hunting import add_hunt_arguments, hunt_and_report
from bughunt.cli.selection import add_change_arguments, selected_change


def add_arguments(parser: ArgumentParser) -> None:
    add_change_arguments(parser)
    add_hunt_arguments(parser)


def run(arguments: Namespace) -> int:
    return hunt_and_report(selected_change(arguments), arguments)
