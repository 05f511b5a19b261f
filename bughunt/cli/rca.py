"""`bughunt rca`."""

import sys
from argparse import ArgumentParser, Namespace

from bughunt.cli.inquiring import add_inquiry_arguments, investigated, read_input, setting_of
from bughunt.core.errors import CouldNotCheck
from bughunt.investigation.records import DefectReport
from bughunt.investigation.root_cause import root_cause_report
from bughunt.reports.investigation import as_json, redacted
from bughunt.reports.root_cause import render


def add_arguments(parser: ArgumentParser) -> None:
    add_inquiry_arguments(parser, "a log, or a report saved by `investigate --format json`")


def run(arguments: Namespace) -> int:
    setting = setting_of(arguments)
    given = read_input(arguments, setting.secrets)
    if isinstance(given, DefectReport):
        if arguments.repro:
            raise CouldNotCheck("a saved report already holds its runs. Drop --repro, or give the log instead.")
        defect, mode = given, "rca (saved report)"
        defect.problem.expected = arguments.expected or defect.problem.expected
    else:
        defect = investigated(setting, arguments, given)
        mode = defect.mode.replace("investigate", "rca", 1)
    report = root_cause_report(setting.workspace, setting.repo, setting.examiner, defect, mode)
    report = redacted(report, setting.secrets)
    sys.stdout.write(as_json(report) if arguments.format == "json" else render(report))
    return 0
