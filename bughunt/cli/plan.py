"""`bughunt plan`."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import cache
from importlib import import_module

from bughunt.api.declarations import Rule
from bughunt.cli.configuration import configured
from bughunt.cli.files import located, read_file, read_named
from bughunt.cli.main import COULD_NOT_CHECK, complain
from bughunt.cli.options import add_settings_arguments
from bughunt.cli.selection import Selection
from bughunt.core.errors import CouldNotCheck, Unreadable
from bughunt.core.limits import MAX_FILE_BYTES, PYTHON_STACK
from bughunt.core.settings import THRESHOLDS
from bughunt.planning.concern import Concern
from bughunt.planning.doubts.history import History
from bughunt.planning.loop.folder import Folder, without_loop_files
from bughunt.planning.loop.hardening import Outcome, hardened, standing_imports
from bughunt.planning.loop.imported import read_opinion
from bughunt.planning.loop.ledger import Ledger
from bughunt.planning.necessity import audited
from bughunt.planning.plan import MAIN_FILE, MARKDOWN_SUFFIXES, PHASE_FILE, Plan
from bughunt.planning.review import Review, reviewed
from bughunt.reports.plan import handoff, text
from bughunt.reports.plan.next_steps import next_steps
from bughunt.reports.plan.report import PlanReport
from bughunt.resolve.repo import Repo
from bughunt.snapshots.change import Change
from bughunt.snapshots.path_limits import PathLimits
from bughunt.snapshots.revisions import find_commit
from bughunt.snapshots.snapshot import decoded
from bughunt.snapshots.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a Markdown file, or a folder with plan.md and phase-NN-slug.md")
    parser.add_argument("--rev", help="check against this revision, not the files on disk")
    parser.add_argument("--format", choices=("text", "json", "reliability"), default="text", help="by default text")
    parser.add_argument(
        "--fail-on", choices=THRESHOLDS, help="the least severity that gives exit code 1; by default high"
    )
    parser.add_argument("--all", action="store_true", help=f"print more than the worst {text.MOST_FINDINGS} findings")
    add_settings_arguments(parser)
    loop = parser.add_argument_group("the hardening loop")
    loop.add_argument("--out", metavar="DIR", help="run one pass, and keep the ledger and the revised plan in DIR")
    loop.add_argument("--accept", action="append", default=[], metavar="ID", help="accept a finding; may be repeated")
    loop.add_argument("--because", action="append", default=[], metavar="TEXT", help="the reason for each --accept")
    loop.add_argument(
        "--import", dest="imports", action="append", default=[], metavar="FILE", help="add another reviewer's findings"
    )
    loop.add_argument(
        "--handoff", action="store_true", help="with no blocker left, write the brief for whoever executes it"
    )


def run(arguments: Namespace) -> int:
    if "" in (arguments.path, arguments.out):
        raise CouldNotCheck("PATH or --out is empty. Write `.` for the present folder.")
    if not arguments.out and (arguments.accept or arguments.handoff):
        raise CouldNotCheck("--accept and --handoff belong to the hardening loop. Name its folder with --out.")
    if len(arguments.accept) != len(arguments.because) or not all(map(str.strip, arguments.because)):
        raise CouldNotCheck("give each --accept its reason with --because.")
    sys.setrecursionlimit(max(sys.getrecursionlimit(), PYTHON_STACK))
    workspace = Workspace(arguments.folder, needs_git=arguments.rev is not None)
    location = located(arguments, arguments.path)
    texts, fault = _texts_at(location, arguments.path, is_revised=bool(arguments.out))
    plan, snapshot = Plan(texts), without_loop_files(workspace.tree(arguments.rev))
    rules, settings, *_ = configured(Selection(workspace, Change(None, snapshot), PathLimits()), arguments)
    repo = Repo(snapshot, settings)
    folder = arguments.path if os.path.isdir(location) else os.path.dirname(arguments.path)
    others = [each for each in _markdown_in(location) if each not in texts] if texts and os.path.isdir(location) else []
    opinions = [read_opinion(name, read_named(arguments, name), plan) for name in arguments.imports]
    history = History(cache(lambda: _last_commit(workspace, arguments.rev or "HEAD")), arguments.rev is None)

    def review_with(ledger: Ledger) -> tuple[Review, list[Concern]]:
        earlier = ledger.passes[-1].open if ledger.passes else []
        imported = standing_imports(ledger, opinions, plan)
        return reviewed(plan, repo, rules, fault, imported, history, earlier), imported

    if arguments.out:
        report = _one_pass(arguments, review_with, rules, folder, others)
    else:
        review, _ = review_with(Ledger())
        report = PlanReport(review, folder, review.concerns, review.settled, arguments.all, others)
    sys.stdout.write(import_module(f"bughunt.reports.plan.{arguments.format}").render(report))
    if crashes := report.review.crashes:
        complain(f"{crashes[0]}. The other checks ran. Set BUGHUNT_DEBUG=1 for a traceback to report.")
        return COULD_NOT_CHECK
    if arguments.handoff and report.hardened and (report.hardened.blockers or report.review.is_malformed):
        complain("no handoff brief was written, as the plan is not ready.")
        return 1
    threshold = THRESHOLDS[arguments.fail_on or settings.fail_on]
    found = [*report.concerns, *(report.hardened.brought_in if report.hardened else ())]
    return int(threshold is not None and any(each.severity >= threshold for each in found))


def _texts_at(location: str, typed: str, *, is_revised: bool) -> tuple[dict[str, str], str]:
    """Each file of the plan by its name, or else why it is not a plan. `plan.md` brings the phase files beside it."""
    folder, own = (location, "") if os.path.isdir(location) else os.path.split(location)
    texts = {}
    try:
        names = [own]
        if own.lower() in ("", MAIN_FILE) and os.path.exists(location):
            beside = _markdown_in(folder)
            names = [each for each in beside if each.lower() == MAIN_FILE or PHASE_FILE.fullmatch(each)]
            if not names and len(beside) != 1:
                return {}, f"{typed} has no {MAIN_FILE} and no phase-NN-slug.md"
            names = names or beside
        for name in names:
            with open(os.path.join(folder, name), "rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            if len(content) > MAX_FILE_BYTES:
                raise CouldNotCheck(f"{name} is larger than {MAX_FILE_BYTES >> 20} MB. Split it into phase files.")
            texts[name] = decoded(content).replace("\r", "\n")
            if is_revised and content.decode(errors="replace").encode() != content:
                raise CouldNotCheck(f"{name} is not UTF-8, so a revision would lose characters. Save it as UTF-8.")
    except OSError as error:
        raise CouldNotCheck(f"cannot read {error.filename}: {error.strerror}.") from None
    except Unreadable as problem:
        return {}, f"it is {problem}"
    return texts, ""


def _markdown_in(folder: str) -> list[str]:
    return sorted(each for each in os.listdir(folder or ".") if each.lower().endswith(MARKDOWN_SUFFIXES))


def _last_commit(workspace: Workspace, revision: str) -> Change | None:
    """None for a first commit, and where there is no history."""
    head = workspace.git and find_commit(workspace.git, revision)
    parent = workspace.git and head and find_commit(workspace.git, f"{head}^")
    return workspace.between(parent, head) if head and parent else None


def _one_pass(
    arguments: Namespace,
    review_with: Callable[[Ledger], tuple[Review, list[Concern]]],
    rules: list[Rule],
    folder: str,
    others: list[str],
) -> PlanReport:
    out = Folder(os.path.normpath(os.path.join(arguments.folder, arguments.out)))
    with out.held():
        path = out.ledger_path
        ledger = Ledger(path, read_file(path, path) if os.path.lexists(path) else None)
        review, imported = review_with(ledger)
        if review.crashes:  # What a crashed check would have found must not be recorded as resolved.
            return PlanReport(review, folder, review.concerns, review.settled, arguments.all, others)
        result = hardened(review, rules, ledger, dict(zip(arguments.accept, arguments.because, strict=True)), imported)
        done = result.done._replace(wrote=out.add_version(result.done.version, result.texts) if result.texts else "")
        result = result._replace(done=done)
        is_ready = arguments.handoff and not result.blockers and done.outcome != Outcome.MALFORMED
        brief = out.add_file(f"handoff-v{done.version}", handoff.render(result.after.survey)) if is_ready else ""
        report = PlanReport(
            review,
            folder,
            result.unaccepted,
            list(done.accepted.values()),
            arguments.all,
            others,
            result,
            audited(review.survey),
            list(next_steps(result, arguments.out, brief)),
        )
        out.add_file(f"pass-{done.number}-report", text.as_file(report))
        ledger.append(done)
        out.save(ledger)
    return report
