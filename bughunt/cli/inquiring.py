"""What `investigate` and `rca` share: their options, their input, and the investigation itself."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import NamedTuple

from tqdm import tqdm

from bughunt.cli.configuration import rules_for, settings_of
from bughunt.cli.files import located, text_from
from bughunt.cli.options import add_rules_argument
from bughunt.core.errors import CouldNotCheck, Unreadable
from bughunt.investigation.examiner import Examiner
from bughunt.investigation.inquiry import Inquiry, Request
from bughunt.investigation.logs.excerpts import BLOCK_BYTES
from bughunt.investigation.logs.reader import Log, read_log
from bughunt.investigation.records import DefectReport
from bughunt.investigation.saved import is_saved_report, read_defect_report
from bughunt.investigation.secrets import Secrets
from bughunt.resolve.repo import Repo
from bughunt.snapshots.revisions import commit_of, merge_base
from bughunt.snapshots.workspace import Workspace

_DEFAULT_RUNS = 5
_DEFAULT_SECONDS = 300


class Setting(NamedTuple):
    workspace: Workspace
    repo: Repo
    examiner: Examiner
    secrets: Secrets


def add_inquiry_arguments(parser: ArgumentParser, log_help: str) -> None:
    parser.add_argument("log", nargs="?", metavar="LOG", help=f"{log_help}; - is standard input")
    parser.add_argument("--expected", metavar="TEXT", help="what should have happened")
    parser.add_argument("--repro", metavar="COMMAND", help="a shell command that shows the failure; run in a copy")
    parser.add_argument("--runs", metavar="N", type=_positive, help=f"how often to run it; by default {_DEFAULT_RUNS}")
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=_positive, help=f"the limit on one run; by default {_DEFAULT_SECONDS}"
    )
    parser.add_argument("--good", metavar="REV", help="a revision where the command passes, to bisect from")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="by default text")
    add_rules_argument(parser)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)


def setting_of(arguments: Namespace) -> Setting:
    if arguments.after_dashes:
        raise CouldNotCheck("nothing may follow `--`. Give the command to --repro, in quotes.")
    if not (arguments.repro or "").strip():
        for option in ("repro", "runs", "timeout", "good"):
            if getattr(arguments, option) is not None:
                raise CouldNotCheck(f"--{option} needs a command, given with --repro.")
    workspace = Workspace(arguments.folder, needs_git=arguments.repro is not None)
    today = workspace.tree()
    examiner = Examiner(rules_for(arguments, workspace.root), settings_of(workspace, today))
    return Setting(workspace, Repo(today, examiner.settings), examiner, Secrets())


def read_input(arguments: Namespace, secrets: Secrets) -> Log | DefectReport | None:
    if arguments.log is None:
        return None
    name = "stdin" if arguments.log == "-" else arguments.log
    try:
        with sys.stdin.buffer if arguments.log == "-" else open(located(arguments, name), "rb") as stream:
            start = stream.read(BLOCK_BYTES)
            if is_saved_report(start):
                return read_defect_report(name, text_from(name, start + stream.read()))
            return read_log(name, stream, secrets, start)
    except OSError as error:
        raise CouldNotCheck(f"cannot read {name}: {error.strerror}.") from None
    except Unreadable as problem:
        raise CouldNotCheck(f"{name} is {problem}. Give the whole log, as UTF-8 text.") from None


def investigated(setting: Setting, arguments: Namespace, log: Log | None) -> DefectReport:
    good = _good_commit(setting.workspace, arguments.good) if arguments.good is not None else None
    runs, seconds = arguments.runs or _DEFAULT_RUNS, arguments.timeout or _DEFAULT_SECONDS
    request = Request(log, arguments.expected, arguments.repro, runs, seconds, good)
    tqdm.monitor_interval = 0  # Its monitor is a thread, and the engine forks.
    with tqdm(unit=" runs", leave=False, delay=0.5, disable=None if arguments.repro else True) as bar:
        return Inquiry(*setting, request).report(bar.update)


def _good_commit(workspace: Workspace, revision: str) -> str:
    """A revision on another branch stands for the point where that branch left this one."""
    git = workspace.repository()
    return merge_base(git, commit_of(git, revision), commit_of(git, "HEAD"))
