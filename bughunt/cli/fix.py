"""`bughunt fix`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

from bughunt.cli.configuration import baseline_for, configured
from bughunt.cli.hunting import exit_code, hunt_and_report, hunted
from bughunt.cli.main import complain
from bughunt.cli.options import add_hunt_arguments
from bughunt.cli.selection import Selection, add_change_arguments, selected_change
from bughunt.core.errors import CouldNotCheck
from bughunt.core.naming import counted
from bughunt.engine.hunt import Hunt
from bughunt.engine.results import Reported
from bughunt.fixes.patch import patch_of
from bughunt.fixes.settling import settled
from bughunt.reports.report import FORMATS_WITH_EDITS
from bughunt.resolve.repo import Repo
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot


def add_arguments(parser: ArgumentParser) -> None:
    add_change_arguments(parser)
    add_hunt_arguments(parser)
    parser.add_argument("--scan", action="store_true", help="fix old findings too, as `scan` reports them")
    parser.add_argument("--with-tests", action="store_true", help="add a pytest test that performs each trigger")


def run(arguments: Namespace) -> int:
    selection = selected_change(arguments)
    if arguments.scan:
        selection = Selection(selection.workspace, Change(None, selection.change.head), selection.limits)
    if arguments.format != "text":
        if arguments.format not in FORMATS_WITH_EDITS or arguments.with_tests:
            raise CouldNotCheck("`fix` prints a patch, or with `--format sarif` or `rdjson` its edits without tests.")
        arguments.suggest = True
        return hunt_and_report(selection, arguments)
    configuration = configured(selection, arguments)
    report = hunted(selection, configuration, arguments, is_shown=False)
    repo, outcome = report.repo, report.outcome
    change, baseline = selection.change, baseline_for(configuration, arguments)

    def hunt_of(head: Snapshot) -> Hunt:
        patched = Change(change.base, head, change.merged, change.gaps)
        return Hunt(patched, report.rules, selection.limits, repo.settings, repo.cache, baseline)

    mending = settled(repo, configuration.rules, outcome.findings, hunt_of, unfixable=change.gaps)
    tests = dict(_tests(repo, outcome.findings, mending.fixed)) if arguments.with_tests else {}
    sys.stdout.buffer.write(patch_of(repo.snapshot, {**mending.contents, **tests}))
    for skipped in outcome.skipped:
        complain(f"{skipped.path} was not fully checked: {skipped.reason}.")
    for finding, reason in mending.refused:
        complain(f"{_named(finding)} is left alone: {reason}. By hand: {finding.remedy}")
    written = f", with {counted(len(tests), 'test')}" if arguments.with_tests else ""
    complain(f"the patch fixes {len(mending.fixed)} of {counted(len(outcome.findings), 'finding')}{written}.")
    left = outcome._replace(findings=[finding for finding, _ in mending.refused])
    return exit_code(report._replace(outcome=left), configuration.settings, arguments)


def _tests(repo: Repo, findings: Sequence[Reported], fixed: Sequence[Reported]) -> Iterator[tuple[str, bytes]]:
    from bughunt.fixes.regression.writer import regression_test

    for finding in findings:
        test = regression_test(repo, finding)
        if test is None:
            complain(f"{_named(finding)} gets no test: its trigger cannot be performed with fakes and plain values.")
        elif test.path not in repo:
            if finding not in fixed:
                complain(f"{test.path} fails until {_named(finding)} is fixed by hand.")
            yield test.path, test.text.encode()


def _named(finding: Reported) -> str:
    return f"{finding.path}:{finding.line} [{finding.rule}]"
