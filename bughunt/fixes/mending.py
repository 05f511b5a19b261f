"""Runs the fixers, and hunts each edit before it is accepted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from bughunt.api.declarations import Rule
from bughunt.engine.catalogue import rule_named
from bughunt.engine.examine import contained, examine
from bughunt.engine.identity import subtract
from bughunt.engine.results import Examination, Reported
from bughunt.fixes import python
from bughunt.fixes.edits import Declined, LineEdit, applied, line_edits
from bughunt.fixes.raised import module_for, raised_again
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import Language, language_of

_FIXERS = "bughunt.fixes.fixers"
_MOST_ROUNDS = 20
_MOST_REPEATS = 4


class Fix(NamedTuple):
    """The files as one finding's fix leaves them. Where there is none, `refusal` says why."""

    contents: Mapping[str, bytes]
    edits: Sequence[LineEdit]
    refusal: str = ""


class Mending(NamedTuple):
    contents: Mapping[str, bytes]
    fixed: Sequence[Reported]
    refused: Sequence[tuple[Reported, str]]


def fix_of(repo: Repo, rules: Sequence[Rule], finding: Reported) -> Fix:
    """The fix of one finding, as if there were no others."""
    contents, _, refused = mended(repo, rules, [finding])
    edits = [edit for path in sorted(contents) for edit in line_edits(path, repo.snapshot.read(path), contents[path])]
    return Fix(contents, edits, refused[0][1] if refused else "")


def mended(repo: Repo, rules: Sequence[Rule], findings: Iterable[Reported]) -> Mending:
    """Fixes the findings of `repo` one after another. No edit may bring in a finding of any of `rules`."""
    draft, fixed = _Draft(repo, rules, {}), []
    waiting = sorted(findings, key=lambda each: (each.location, each.rule))
    while True:
        refused, earlier = [], draft
        for finding in waiting:
            draft, refusal = _attempted(draft, finding, repo)
            refused += [(finding, refusal)] if refusal else []
            fixed += [] if refusal else [finding]
        # One fix can clear the way for another that was refused.
        if draft is earlier or not refused:
            return Mending(draft.contents, fixed, refused)
        waiting = [finding for finding, _ in refused]


def _attempted(draft: _Draft, finding: Reported, original: Repo) -> tuple[_Draft, str]:
    crashes: list[str] = []
    with contained("the fixer", finding.path, crashes):
        try:
            _require_fixer(finding)
            present = draft.counterpart(finding, original)
            return draft.without(present) if present else draft, ""
        except Declined as reason:
            return draft, str(reason)
    return draft, crashes[0]


def _require_fixer(finding: Reported) -> None:
    if module_for(_FIXERS, finding.rule) is None:
        raise Declined("the remedy depends on what the code is meant to do")


class _Draft:
    """A repository with the edits so far."""

    def __init__(self, repo: Repo, rules: Sequence[Rule], contents: Mapping[str, bytes]) -> None:
        self.repo = repo
        self.rules = rules
        self.contents = contents
        self._examinations: dict[str, Examination] = {}

    def counterpart(self, finding: Reported, original: Repo) -> Reported | None:
        """The finding as it now stands; None if an earlier edit has removed it."""
        path, line = finding.path, finding.line
        if not self.contents.keys() & {path, finding.examined, *(each.location.path for each in finding.related)}:
            return finding
        edits = line_edits(path, original.snapshot.read(path), self.repo.snapshot.read(path))
        line += sum(each.text.count("\n") - (each.end_line - each.line) for each in edits if each.end_line <= line)
        alike = [
            each
            for each in self._findings([finding.examined])
            if (each.rule, each.symbol, each.subject) == (finding.rule, finding.symbol, finding.subject)
        ]
        return min(alike, key=lambda each: (each.message != finding.message, abs(each.line - line)), default=None)

    def without(self, finding: Reported) -> _Draft:
        """Some rules report one fault at a time, so what an edit uncovers is fixed with it."""
        draft, pending, paths = self, finding, {finding.examined}
        tries: Counter[tuple[str, str]] = Counter()
        for _ in range(_MOST_ROUNDS):
            tries[pending.rule, pending.message] += 1
            if tries[pending.rule, pending.message] > _MOST_REPEATS:
                break
            try:
                draft, edited = draft._edited_for(pending)
            except Declined as reason:
                if pending is finding:
                    raise
                raise Declined(f"after the edit {pending.message} [{pending.rule}], and {reason}") from None
            paths.update(edited)
            before = self._findings(paths)
            others = _less_one(before, finding)
            left = subtract(draft._findings(paths), others, {}, across_files=False)[0]
            if not left:
                return draft
            pending = min(left, key=lambda each: (each.rule != finding.rule, each.location))
        raise Declined("the usual edit does not remove it")

    def _edited_for(self, finding: Reported) -> tuple[_Draft, Collection[str]]:
        _require_fixer(finding)
        repo, fixer = self.repo, module_for(_FIXERS, finding.rule)
        raised = raised_again(repo, rule_named(finding.rule, self.rules), finding)
        edits = list(fixer.fix(repo, *raised)) if fixer and raised else []
        if not edits:
            raise Declined("this form of it has no mechanical edit")
        paths = sorted({edit.path for edit in edits})
        contents = {path: applied(repo.snapshot.read(path), (e for e in edits if e.path == path)) for path in paths}
        edited = Repo(repo.snapshot.edited(contents), repo.settings, repo.cache, repo.before)
        draft = _Draft(edited, self.rules, {**self.contents, **contents})
        for path in paths:
            examination = draft._examination(path)
            is_broken = language_of(path) is Language.PYTHON and python.is_spoiled(repo.text(path), edited.text(path))
            if is_broken or examination.skipped or examination.left_out:
                raise Declined(f"{path} cannot be checked after the edit")
            if examination.crashes:
                raise Declined(f"after the edit {examination.crashes[0]}")
        return draft, paths

    def _examination(self, path: str) -> Examination:
        if path not in self._examinations:
            self._examinations[path] = examine(self.repo, path, self.rules, maps_seams=False)
        return self._examinations[path]

    def _findings(self, paths: Iterable[str]) -> list[Reported]:
        found = (each for path in sorted(paths) for each in self._examination(path).findings if not each.suppression)
        return list({(each.rule, each.location, each.subject): each for each in found}.values())


def _less_one(findings: list[Reported], finding: Reported) -> list[Reported]:
    places = (finding.location, *(each.location for each in finding.related[:1]))
    twins = [each for each in findings if (each.rule, each.subject) == (finding.rule, finding.subject)]
    own = next((each for place in places for each in twins if each.location == place), None)
    return [each for each in findings if each is not own]
