"""What `diff` and `scan` share: their options, the run, the report and the exit code."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from importlib import import_module

from bughunt.cli.main import COULD_NOT_CHECK, complain
from bughunt.cli.selection import Selection
from bughunt.core.cache import Cache, user_folder
from bughunt.core.vocabulary import Seam, Severity
from bughunt.engine.catalogue import built_in_rules, narrowed
from bughunt.engine.history import Delta, record_run
from bughunt.engine.hunt import Hunt
from bughunt.engine.results import Examination, Outcome
from bughunt.reports.report import Report

FORMATS = ("text", "json")
_THRESHOLDS = {severity.label: severity for severity in reversed(Severity)}
_FILES_WORTH_A_BAR = 100


def add_hunt_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="by default text")
    parser.add_argument("--fail-on", choices=[*_THRESHOLDS, "never"], default="high", help="by default high")
    parser.add_argument("--all", action="store_true", help="print every finding whole")
    parser.add_argument("--suggest", action="store_true", help="add a remedy to each finding")
    parser.add_argument("--rule", action="append", default=[], help="run only this rule; may be repeated")
    parser.add_argument(
        "--seam",
        action="append",
        default=[],
        choices=[seam.value for seam in Seam],
        metavar="SEAM",
        help="run only this seam's rules; may be repeated",
    )
    parser.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")
    parser.add_argument("--require-clean", action="store_true", help="exit 1 if the work tree has uncommitted changes")


def hunt_and_report(selection: Selection, arguments: Namespace) -> int:
    workspace, change, limits = selection
    rules = narrowed(built_in_rules(), arguments.rule, arguments.seam)
    workspace.pin_tree_state()
    may_store = not os.path.realpath(user_folder()).startswith(os.path.join(workspace.root, ""))
    cache = Cache(enabled=may_store and not arguments.no_cache)
    outcome = Hunt(change, rules, limits, cache=cache).run(_with_progress)
    cache.trim()
    delta = _delta(selection, outcome, arguments) if may_store and not outcome.crashes else None
    report = Report(outcome, rules, change.head, workspace.check_tree(), delta, arguments.all, arguments.suggest)
    sys.stdout.write(import_module(f"bughunt.reports.{arguments.format}").render(report))
    return _exit_code(report, arguments)


def _delta(selection: Selection, outcome: Outcome, arguments: Namespace) -> Delta | None:
    workspace, change, _ = selection
    command = "diff" if change.base else "scan"
    return record_run(outcome, change.head, workspace.root, workspace.branch, command, *arguments.rule, *arguments.seam)


def _with_progress(examinations: Iterable[Examination], total: int) -> Iterable[Examination]:
    if total < _FILES_WORTH_A_BAR or not sys.stderr.isatty():
        return examinations
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # Its monitor is a thread, and workers are forked.
    return tqdm(examinations, total=total, unit=" files", leave=False, delay=0.5)


def _exit_code(report: Report, arguments: Namespace) -> int:
    outcome = report.outcome
    if outcome.crashes:
        more = f" (and {len(outcome.crashes) - 1} more)" if len(outcome.crashes) > 1 else ""
        complain(f"{outcome.crashes[0]}{more}. The other rules ran. Set BUGHUNT_DEBUG=1 for a traceback to report.")
        return COULD_NOT_CHECK
    if outcome.read_nothing:
        complain(f"no source file could be read. {outcome.skipped[0].path}: {outcome.skipped[0].reason}.")
        return COULD_NOT_CHECK
    threshold = _THRESHOLDS.get(arguments.fail_on)
    blocks = threshold is not None and any(finding.severity >= threshold for finding in outcome.findings)
    return int(blocks or (arguments.require_clean and report.tree is not None and not report.tree.clean))
