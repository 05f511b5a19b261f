"""`bughunt seams`."""

import json
from argparse import ArgumentParser, Namespace

from bughunt.cli.configuration import configured
from bughunt.cli.options import add_settings_arguments
from bughunt.cli.selection import add_change_arguments, selected_change
from bughunt.core.errors import CouldNotCheck
from bughunt.engine.hunt import Hunt
from bughunt.engine.results import Outcome
from bughunt.reports.sentences import heading
from bughunt.reports.terminal import printable, printable_path


def add_arguments(parser: ArgumentParser) -> None:
    add_change_arguments(parser)
    add_settings_arguments(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="by default text")


def run(arguments: Namespace) -> int:
    selection = selected_change(arguments)
    outcome = Hunt(selection.change, [], selection.limits, configured(selection, arguments).settings).run()
    print(_as_json(outcome) if arguments.format == "json" else _as_text(outcome))
    if outcome.crashes or outcome.read_nothing:
        raise CouldNotCheck(outcome.crashes[0] if outcome.crashes else "no source file could be read.")
    return 0


def _as_text(outcome: Outcome) -> str:
    lines = [printable(heading(outcome))]
    for path, seams in outcome.seams.items():
        reasons = [f"  {seam}: {printable('; '.join(why))}" for seam, why in seams.items()]
        lines += ["", printable_path(path), *(reasons or ["  no seam"])]
    unchecked = [f"{printable_path(each.path)} — skipped: {printable(each.reason)}" for each in outcome.skipped]
    unchecked += [f"{printable_path(path)} — left out: {reason}" for path, reason in outcome.left_out.items()]
    return "\n".join([*lines, *([""] if unchecked else []), *unchecked])


def _as_json(outcome: Outcome) -> str:
    document = {
        "version": 1,
        "compared": {"base": outcome.base, "head": outcome.head},
        "seams": outcome.paths_by_seam(),
        "files": outcome.seams,
        "skipped": [{"path": each.path, "reason": each.reason} for each in outcome.skipped],
    }
    return json.dumps(document, indent=2)
