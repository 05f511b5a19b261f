"""`bughunt investigate`."""

import sys
from argparse import ArgumentParser, Namespace

from bughunt.cli.inquiring import add_inquiry_arguments, investigated, read_input, setting_of
from bughunt.core.errors import CouldNotCheck
from bughunt.investigation.records import DefectReport
from bughunt.reports.defect import render
from bughunt.reports.investigation import as_json, redacted


def add_arguments(parser: ArgumentParser) -> None:
    add_inquiry_arguments(parser, "a log, a test run's output or JUnit XML")


def run(arguments: Namespace) -> int:
    setting = setting_of(arguments)
    log = read_input(arguments, setting.secrets)
    if isinstance(log, DefectReport):
        raise CouldNotCheck(f"{arguments.log} is a saved report, not a log. `bughunt rca` takes it.")
    report = redacted(investigated(setting, arguments, log), setting.secrets)
    sys.stdout.write(as_json(report) if arguments.format == "json" else render(report))
    return 0
