"""Checks a rule against small sources with inline expectations. `docs/writing-rules.md` describes the layout."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bughunt.api.declarations import Rule
from bughunt.core.pattern import Pattern
from bughunt.engine.catalogue import rule_named
from bughunt.engine.configuration import load_settings, reader_of
from bughunt.engine.hunt import Hunt
from bughunt.engine.results import Reported
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

_EXPECTATION = Pattern(r'(?:#|//|--|/\*) ?expect: ([a-z0-9-]+)(?: (low|medium|high|critical)\b)?(?: "([^"]*)")?')


class Expectation(NamedTuple):
    path: str
    line: int
    rule: str
    severity: str
    phrase: str

    def is_met_by(self, finding: Reported, rule: Rule) -> bool:
        return (
            (finding.path, finding.line, finding.rule) == (self.path, self.line, self.rule)
            and finding.severity.label == (self.severity or rule.severity.label)
            and any(self.phrase in text for text in (finding.message, finding.trigger, finding.remedy))
        )


def change_of(case: Path) -> Change:
    """A file, a folder that is a small repository, or a folder with `base` and `head`."""
    if (case / "head").is_dir():
        return Change(_snapshot(case / "base"), _snapshot(case / "head"))
    return Change(None, _snapshot(case))


def expectations_in(snapshot: Snapshot) -> Iterator[Expectation]:
    for path in snapshot.files:
        for number, line in enumerate(snapshot.text(path).split("\n"), 1):
            yield from (Expectation(path, number, *groups) for groups in _EXPECTATION.regex.findall(line))


def fires(case: Path, rule: Rule) -> bool:
    return any(each.rule == rule.name for each in expectations_in(change_of(case).head))


def faults_in(case: Path, rules: Sequence[Rule]) -> list[str]:
    """Missing and surplus findings of the rule that the case's folder is named for, and of any that it expects."""
    change = change_of(case)
    expected = list(expectations_in(change.head))
    chosen = {name: rule_named(name, rules) for name in (case.parent.name, *(each.rule for each in expected))}
    settings = load_settings(reader_of(change.head), change.head, rules)
    outcome = Hunt(change, list(chosen.values()), settings=settings).run()
    faults = [*outcome.crashes, *(f"{each.path}: skipped: {each.reason}" for each in outcome.skipped)]
    faults += [f"{path}: left out as {reason}" for path, reason in outcome.left_out.items() if not outcome.seams]
    surplus = list(outcome.findings)
    for each in expected:
        if match := next((finding for finding in surplus if each.is_met_by(finding, chosen[each.rule])), None):
            surplus.remove(match)
        else:
            faults.append(f"{each.path}:{each.line}: missing {each.rule} {each.severity} {each.phrase}".rstrip())
    return faults + [
        f"{f.path}:{f.line}: surplus {f.rule} {f.severity.label}: {f.message}; {f.trigger}" for f in surplus
    ]


def _snapshot(source: Path) -> Snapshot:
    root, files = (source.parent, [source]) if source.is_file() else (source, sorted(source.rglob("*")))
    contents = {file.relative_to(root).as_posix(): file.read_bytes() for file in files if file.is_file()}
    return Snapshot.of_texts({}).edited(contents)
