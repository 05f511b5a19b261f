"""What `diff` and `scan` share: their options, the run, the report and the exit code."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module

from bughunt.cli.configuration import Configuration, baseline_for, configured
from bughunt.cli.files import read_named
from bughunt.cli.main import COULD_NOT_CHECK, complain
from bughunt.cli.selection import Selection
from bughunt.core.cache import Cache, user_folder
from bughunt.core.errors import Unreadable
from bughunt.core.settings import THRESHOLDS, Settings
from bughunt.engine.catalogue import narrowed
from bughunt.engine.coverage import EXCLUDED
from bughunt.engine.history import LastRun, delta_from
from bughunt.engine.hunt import Hunt
from bughunt.engine.results import Examination, Outcome
from bughunt.engine.saved import read_report
from bughunt.reports.report import FORMATS_WITH_EDITS, Report
from bughunt.snapshots.change import Change
from bughunt.snapshots.kinds import left_out_by_content

_EDITS_PER_FILE = 20
"""Each is tried by examining the whole file again."""
_FILES_WORTH_A_BAR = 100


def hunt_and_report(selection: Selection, arguments: Namespace, notes: Sequence[str] = ()) -> int:
    configuration = configured(selection, arguments)
    report = hunted(selection, configuration, arguments, notes)
    sys.stdout.write(rendered(report, arguments.format))
    return exit_code(report, configuration.settings, arguments)


def rendered(report: Report, format_name: str) -> str:
    return str(import_module(f"bughunt.reports.{format_name}").render(report))


def hunted(
    selection: Selection,
    configuration: Configuration,
    arguments: Namespace,
    notes: Sequence[str] = (),
    *,
    is_shown: bool = True,
) -> Report:
    """A run whose report is not shown does not count as the last run."""
    workspace, change, limits = selection
    rules = narrowed(configuration.rules, arguments.rule, arguments.seam)
    settings = _enabling(configuration.settings, arguments.rule)
    baseline = baseline_for(configuration, arguments)
    previous = (
        read_report(arguments.previous, read_named(arguments, arguments.previous)) if arguments.previous else None
    )
    workspace.pin_tree_state()
    in_work_tree = os.path.realpath(user_folder()).startswith(os.path.join(workspace.root, ""))
    cache = Cache(enabled=not in_work_tree and not arguments.no_cache)
    last_run = None if in_work_tree or previous is not None or not is_shown else _last_run(selection, arguments)
    earlier = (last_run.paths if last_run else previous or {}).values()
    hunt = Hunt(change, rules, limits, settings, cache, baseline, earlier, finds_fixed=is_shown)
    outcome = hunt.run(_with_progress)
    cache.trim()
    delta = None
    if previous is not None and not outcome.crashes:
        # A file that has dropped out of a change is as the base has it, so what the change brought in is gone.
        gone = {p for p in previous.values() if p in limits and (change.base or p not in change.head.files)}
        delta = delta_from(previous, outcome, gone)
    elif last_run and not outcome.crashes:
        delta = last_run.replace(outcome, change.head)
    report = Report(
        outcome,
        rules,
        hunt.head,
        workspace.check_tree(),
        delta,
        shows_all=arguments.all,
        suggests=arguments.suggest,
        has_previous=previous is not None,
        notes=[*notes, *configuration.notes, *_newly_left_out(outcome, change)],
    )
    if is_shown and (outcome.fixed or arguments.siblings):
        report = _with_siblings(report, of_any_fix=arguments.siblings)
    if arguments.suggest and arguments.format in FORMATS_WITH_EDITS and outcome.findings:
        report = _with_edits(report, configuration, change)
    return report


def _with_siblings(report: Report, *, of_any_fix: bool) -> Report:
    from bughunt.fixes.siblings.finder import siblings_of

    siblings, notes = siblings_of(report.repo, report.rules, report.outcome, of_any_fix=of_any_fix)
    return report._replace(siblings=siblings, notes=[*report.notes, *notes])


def _with_edits(report: Report, configuration: Configuration, change: Change) -> Report:
    from bughunt.fixes.mending import fix_of

    tried: Counter[str] = Counter()
    edits = {}
    for finding in (each for each in report.outcome.findings if each.path not in change.gaps):
        tried[finding.path] += 1
        if tried[finding.path] <= _EDITS_PER_FILE:
            edits[finding.fingerprint] = fix_of(report.repo, configuration.rules, finding).edits
    crowded = (path for path, count in tried.items() if count > _EDITS_PER_FILE)
    notes = [f"Edits are suggested for only the first {_EDITS_PER_FILE} findings in {path}." for path in crowded]
    return report._replace(edits=edits, notes=[*report.notes, *notes])


def _newly_left_out(outcome: Outcome, change: Change) -> Iterator[str]:
    """A banner or a move could take a file out of sight as surely as a suppression does."""
    for path, reason in outcome.left_out.items():
        old = change.old_path(path)
        if change.base and old and not change.base.why_left_out(old) and reason != EXCLUDED:
            with suppress(Unreadable):
                if not left_out_by_content(old, change.base.text(old)):
                    yield f"After this change {path} counts as {reason} code, which is not checked."


def _enabling(settings: Settings, names: list[str]) -> Settings:
    """A rule that is asked for by name runs, whatever the settings say."""
    packages = {folder: _enabling(own, names) for folder, own in settings.packages.items()}
    return settings._replace(disabled=settings.disabled.difference(names), packages=packages)


def _last_run(selection: Selection, arguments: Namespace) -> LastRun:
    workspace, change, limits = selection
    source = f"diff {getattr(arguments, 'patch', None)} {getattr(arguments, 'pr', None)}" if change.base else "scan"
    scope = (*sorted(limits.limits if limits.typed else ()), *arguments.rule, *arguments.seam)
    return LastRun(workspace.root, workspace.branch, source, *scope)


def _with_progress(examinations: Iterable[Examination], total: int) -> Iterable[Examination]:
    if total < _FILES_WORTH_A_BAR or not sys.stderr.isatty():
        return examinations
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # Its monitor is a thread, and workers are forked.
    return tqdm(examinations, total=total, unit=" files", leave=False, delay=0.5)


def exit_code(report: Report, settings: Settings, arguments: Namespace) -> int:
    outcome = report.outcome
    if outcome.crashes:
        more = f" (and {len(outcome.crashes) - 1} more)" if len(outcome.crashes) > 1 else ""
        complain(f"{outcome.crashes[0]}{more}. The other rules ran. Set BUGHUNT_DEBUG=1 for a traceback to report.")
        return COULD_NOT_CHECK
    if outcome.read_nothing:
        complain(f"no source file could be read. {outcome.skipped[0].path}: {outcome.skipped[0].reason}.")
        return COULD_NOT_CHECK
    threshold = THRESHOLDS[arguments.fail_on or settings.fail_on]
    blocks = threshold is not None and any(finding.severity >= threshold for finding in outcome.findings)
    return int(blocks or (arguments.require_clean and report.tree is not None and not report.tree.clean))
