"""Runs the rules on one file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

from bughunt.api.declarations import Finder, Finding, Rule
from bughunt.core.errors import CouldNotCheck, Unreadable
from bughunt.core.settings import Settings
from bughunt.core.vocabulary import Seam, Severity
from bughunt.engine.focus import Focus
from bughunt.engine.identity import shape_of
from bughunt.engine.results import Examination, Location, Related, Reported, Skipped
from bughunt.engine.seams import seams_of
from bughunt.engine.suppressions import suppression_of
from bughunt.facts.liveness.dead import is_left_over
from bughunt.facts.sight import is_in_full_sight, is_work_in_progress
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import left_out_by_content
from bughunt.snapshots.path_limits import PathLimits
from bughunt.syntax import ir
from bughunt.syntax.shapes import symbol_of


def examine(
    repo: Repo, path: str, rules: Sequence[Rule], *, maps_seams: bool, focus: Focus | None = None
) -> Examination:
    is_included = bool(repo.settings.include) and path in PathLimits(repo.settings.include)
    if not is_included and (reason := left_out_by_content(path, repo.text(path))):
        return Examination(path, [], {}, [], left_out=reason)
    module = repo.load(path)
    if isinstance(module, Unreadable):
        return Examination(path, [], {}, [], Skipped(path, str(module)))
    findings: list[Reported] = []
    crashes: list[str] = []
    seams: dict[Seam, list[str]] = {}
    settings = repo.settings.at(path)
    subjects = _Subjects(repo, module, focus)
    for rule in rules:
        try:  # `contained` would cost more than most rules do.
            if rule.name not in settings.disabled and (found := subjects.checked_by(rule)):
                findings += [reported(_rated(each, rule, repo), rule, path, settings) for each in found]
        except Exception as error:
            crashes.append(_crash(f"the rule {rule.name}", path, error))
    if maps_seams:
        with contained("mapping seams", path, crashes):
            seams = seams_of(repo, module)
    for finding in findings:
        seams.setdefault(finding.seam, [f"the rule {finding.rule} applies"])
    partial = Skipped(path, f"{module.problem}; the rest was checked", is_partial=True) if module.problem else None
    return Examination(path, findings, seams, crashes, partial)


class _Subjects:
    """What each finder gives in one file: all of it, or only what is near the change."""

    def __init__(self, repo: Repo, module: ir.Module, focus: Focus | None) -> None:
        self._repo, self._module, self._focus = repo, module, focus
        self._narrowed = focus.narrowed_seams(module.path) if focus else frozenset()
        self._found: dict[tuple[Finder[Any], bool], list[object]] = {}

    def checked_by(self, rule: Rule) -> list[Finding]:
        """At head, a rule that fires near the change is given the whole file: its old findings pair with the base's."""
        is_narrowed = rule.seam in self._narrowed or (rule.is_local and bool(self._narrowed))
        findings = self._findings(rule, is_narrowed)
        return self._findings(rule, False) if findings and is_narrowed and self._repo.before else findings

    def _findings(self, rule: Rule, is_narrowed: bool) -> list[Finding]:
        repo, finder, check = self._repo, rule.subjects, rule.check
        if (subjects := self._found.get((finder, is_narrowed))) is None:
            focus = self._focus if is_narrowed else None
            subjects = focus.near(repo, finder, self._module) if focus else list(finder(repo, self._module))
            self._found[finder, is_narrowed] = subjects
        return list(chain.from_iterable([check(each, repo) for each in subjects])) if subjects else []


def _rated(finding: Finding, rule: Rule, repo: Repo) -> Finding:
    """In a grown project, an unproven rule's findings are low, and so are those in code that cannot run."""
    node, severity = finding.node, finding.severity or rule.severity
    if severity is Severity.LOW:
        return finding
    if is_in_full_sight(repo, node):
        is_doubtful = is_work_in_progress(repo, node, severity)
    else:
        is_doubtful = rule.is_unproven or _may_be_misread(node) or is_left_over(repo, node)
    return finding._replace(severity=Severity.LOW) if is_doubtful else finding


def _may_be_misread(node: ir.Node) -> bool:
    """A syntax error can lose Python's indentation, and spill the members of a JavaScript class into its file."""
    return bool(node.module.problem) and (node.is_python or node.function is None)


@contextmanager
def contained(what: str, path: str, crashes: list[str]) -> Iterator[None]:
    """Notes a crash so that the other rules still report."""
    try:
        yield
    except Exception as error:
        crashes.append(_crash(what, path, error))


def _crash(what: str, path: str, error: Exception) -> str:
    """Raises a refusal to check again, and under BUGHUNT_DEBUG any error, with its traceback."""
    if isinstance(error, CouldNotCheck) or os.environ.get("BUGHUNT_DEBUG"):
        raise error
    return f"{what} crashed on {path}: {type(error).__name__}: {error}"


def location_of(node: ir.Node) -> Location:
    module = node.module
    end = max(node.start, node.end - module.source.endswith(b"\n", 0, node.end))
    return Location(module.path, node.line, module.column_at(node.start), module.line_at(end), module.column_at(end))


def reported(finding: Finding, rule: Rule, examined: str, settings: Settings) -> Reported:
    places = (
        finding.node,
        *(node for node, _ in finding.related if node.module.path == examined != finding.node.module.path),
    )
    comments = (suppression_of(place, rule.name) for place in places)
    return Reported(
        rule=rule.name,
        seam=rule.seam,
        severity=settings.severities.get(rule.name) or finding.severity or rule.severity,
        location=location_of(finding.node),
        message=finding.bug,
        trigger=finding.trigger,
        remedy=finding.remedy,
        related=tuple(Related(location_of(node), note) for node, note in finding.related),
        symbol=symbol_of(finding.node),
        subject=finding.subject,
        shape=shape_of(finding.node),
        examined=examined,
        suppression=next(filter(None, comments), None),
    )
