"""The report for a terminal."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from termcolor import colored

from bughunt.core.vocabulary import Severity
from bughunt.engine.results import Reported
from bughunt.reports import sentences
from bughunt.reports.report import Report
from bughunt.reports.terminal import printable, printable_path

WORD_BUDGET = 500
_WORDS_IN_A_SHORT_FINDING = 2
_RELATED_SHOWN = 2
_ENTRIES_SHOWN = 5
_COLOURS = {Severity.CRITICAL: "magenta", Severity.HIGH: "red", Severity.MEDIUM: "yellow", Severity.LOW: "cyan"}


def render(report: Report) -> str:
    outcome = report.outcome
    lines = [colored(printable(sentences.heading(outcome)), attrs=["bold"]), *_findings(report)]
    fixed = [f"{printable_path(f.path)}:{f.line} — {printable(f.message)} [{f.rule}]" for f in outcome.fixed]
    left = [
        f"{printable_path(s.location.path)}:{s.location.line} — {printable(sentences.remaining(s))}"
        for s in report.siblings
    ]
    lines += [*_listed("FIXED", fixed, report), *_listed("SIBLINGS", left, report)]
    if outcome.skipped:
        lines += ["", colored("SKIPPED", attrs=["bold"])]
        lines += [f"  {printable_path(each.path)} — {printable(each.reason)}" for each in outcome.skipped]
    if added := outcome.added_suppressions:
        lines += ["", colored("SUPPRESSIONS ADDED", attrs=["bold"])]
        lines += [f"  {printable_path(c.path)}:{c.line} — {printable(sentences.suppressing(c))}" for c in added]
    return "\n".join([*lines, "", *map(printable, sentences.closing(report)), ""])


def _listed(title: str, entries: list[str], report: Report) -> list[str]:
    shown = entries if report.shows_all else entries[:_ENTRIES_SHOWN]
    more = [f"  and {len(entries) - len(shown)} more; --all prints them."] if len(shown) < len(entries) else []
    return ["", colored(title, attrs=["bold"]), *(f"  {each}" for each in shown), *more] if entries else []


def _findings(report: Report) -> Iterator[str]:
    findings = report.outcome.findings
    # The short forms of the rest count too, but the worst few findings are always whole.
    room = max(WORD_BUDGET - 50 - _WORDS_IN_A_SHORT_FINDING * len(findings), WORD_BUDGET // 2)
    shortened = 0
    for severity, group in groupby(findings, key=lambda finding: finding.severity):
        yield from ("", colored(severity.name, _COLOURS[severity], attrs=["bold"]))
        for finding in group:
            whole = list(_whole(finding, suggests=report.suggests))
            room -= sum(len(line.split()) for line in whole) - _WORDS_IN_A_SHORT_FINDING
            if room >= 0 or report.shows_all or finding is findings[0]:
                yield from whole
            else:
                shortened += 1
                yield f"  {_place(finding)} [{finding.rule}]"
    if shortened:
        yield from ("", f"{shortened} shortened; --all prints them whole.")


def _whole(finding: Reported, *, suggests: bool) -> Iterator[str]:
    yield f"  {_place(finding)} — {printable(finding.message)} {colored(f'[{finding.rule}]', attrs=['dark'])}"
    yield f"    trigger: {printable(finding.trigger)}"
    for location, note in finding.related[:_RELATED_SHOWN]:
        yield f"    see {printable(location.path)}:{location.line} — {printable(note)}"
    if suggests:
        yield f"    remedy: {printable(finding.remedy)}"


def _place(finding: Reported) -> str:
    return colored(f"{printable_path(finding.path)}:{finding.line}", attrs=["bold"])
