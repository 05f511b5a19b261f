"""`bughunt diff`."""

from argparse import ArgumentParser, Namespace
from threading import Thread

from bughunt.cli.hunting import add_hunt_arguments, hunt_and_report
from bughunt.cli.selection import add_change_arguments, selected_change
from bughunt.engine.catalogue import built_in_rules


def add_arguments(parser: ArgumentParser) -> None:
    add_change_arguments(parser)
    add_hunt_arguments(parser)


def run(arguments: Namespace) -> int:
    loading = Thread(target=built_in_rules)  # The rules load while git lists the trees.
    loading.start()
    try:
        selection = selected_change(arguments)
    finally:
        loading.join()
    return hunt_and_report(selection, arguments)
