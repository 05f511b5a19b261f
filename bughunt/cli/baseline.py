"""`bughunt baseline`."""

import sys
from argparse import ArgumentParser, Namespace

from bughunt.cli.configuration import configured
from bughunt.cli.main import complain
from bughunt.cli.options import add_settings_arguments
from bughunt.cli.selection import limited
from bughunt.core.errors import CouldNotCheck
from bughunt.core.settings import BASELINE_FILE
from bughunt.engine.hunt import Hunt
from bughunt.engine.saved import baseline_text
from bughunt.snapshots.change import Change
from bughunt.snapshots.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = f"%(prog)s [options] > {BASELINE_FILE}"
    parser.add_argument("--rev", help="take this revision's findings, not those of the files on disk")
    add_settings_arguments(parser)


def run(arguments: Namespace) -> int:
    workspace = Workspace(arguments.folder, needs_git=arguments.rev is not None)
    selection = limited(workspace, Change(None, workspace.tree(arguments.rev)), arguments.after_dashes)
    configuration = configured(selection, arguments)
    outcome = Hunt(selection.change, configuration.rules, selection.limits, configuration.settings).run()
    if outcome.crashes:
        raise CouldNotCheck(f"{outcome.crashes[0]}. The baseline would be incomplete.")
    for skipped in outcome.skipped:
        complain(f"{skipped.path} was not fully checked: {skipped.reason}.")
    sys.stdout.write(baseline_text(outcome.findings))
    return 0
