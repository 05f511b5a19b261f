"""`bughunt action`, the step that `action.yml` runs. It alone fetches, and writes the files that it is told to."""

from __future__ import annotations

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from bughunt.cli.configuration import configured
from bughunt.cli.files import located, read_file
from bughunt.cli.hunting import exit_code, hunted, rendered
from bughunt.cli.options import add_hunt_arguments
from bughunt.cli.selection import limited
from bughunt.core.errors import CouldNotCheck
from bughunt.reports.github import command
from bughunt.reports.markdown import escaped
from bughunt.snapshots.change import Change
from bughunt.snapshots.github_events import span_of
from bughunt.snapshots.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    add_hunt_arguments(parser)
    parser.set_defaults(format="github")
    parser.add_argument("--paths", default="", metavar="LINES", help="files, folders or globs, one a line")
    parser.add_argument("--sarif-file", metavar="FILE", help="also write a SARIF report")
    parser.add_argument("--json-file", metavar="FILE", help="also write a JSON report")


def run(arguments: Namespace) -> int:
    try:
        return _check(arguments)
    except CouldNotCheck as problem:
        print(command("error", str(problem), title="bughunt could not check this change"))
        _summarise(f"## bughunt could not check this change\n\n{escaped(str(problem))}\n")
        raise


def _check(arguments: Namespace) -> int:
    name, event = _event()
    workspace = Workspace(arguments.folder, needs_git=True, may_fetch=True)
    span = span_of(workspace.repository(), name, event)
    if span is None:
        print("bughunt: this push deletes a branch, so there is nothing to check.")
        return 0
    change = workspace.between(span.base, span.head) if span.base else Change(None, workspace.tree(span.head))
    selection = limited(workspace, change, [line.strip() for line in arguments.paths.splitlines() if line.strip()])
    arguments.settings_from = arguments.settings_from or span.judge
    if arguments.previous and not os.path.exists(located(arguments, arguments.previous)):
        arguments.previous = None  # A branch's first run has no earlier report.
    configuration = configured(selection, arguments)
    report = hunted(selection, configuration, arguments, [span.note] if span.note else ())
    sys.stdout.write(rendered(report, arguments.format))
    _summarise(rendered(report._replace(shows_all=True), "markdown"))
    for format_name, file in (("sarif", arguments.sarif_file), ("json", arguments.json_file)):
        if file:
            _write(os.path.join(arguments.folder, file), "w", rendered(report, format_name))
    return exit_code(report, configuration.settings, arguments)


def _event() -> tuple[str, dict[str, Any]]:
    name, path = os.environ.get("GITHUB_EVENT_NAME"), os.environ.get("GITHUB_EVENT_PATH")
    if not (name and path):
        raise CouldNotCheck("GITHUB_EVENT_NAME and GITHUB_EVENT_PATH are not set. Elsewhere, use `bughunt diff`.")
    try:
        return name, dict(json.loads(read_file(path, "the event's payload")))
    except (ValueError, TypeError) as error:
        raise CouldNotCheck(f"the event's payload is not a JSON object: {error}.") from None


def _summarise(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        _write(path, "a", markdown)


def _write(path: str, mode: str, text: str) -> None:
    try:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        with open(path, mode, encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except OSError as error:
        raise CouldNotCheck(f"cannot write {path}: {error.strerror}.") from None
