"""The report for a job summary or a pull request's comment."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from bughunt.core.naming import counted
from bughunt.engine.results import Reported
from bughunt.reports import sentences
from bughunt.reports.report import Report
from bughunt.reports.terminal import printable

# GitHub refuses a comment past 65,536 characters and a job summary past 1 MiB, whole.
_COMMENT_BYTES = 60_000
_SUMMARY_BYTES = 1_000_000


def render(report: Report) -> str:
    opening = [f"## {escaped(sentences.heading(report.outcome))}", *map(escaped, sentences.closing(report))]
    text = "\n\n".join(opening) + "\n"
    room = (_SUMMARY_BYTES if report.shows_all else _COMMENT_BYTES) - len(text.encode())
    blocks = list(_blocks(report))
    for count, block in enumerate(blocks):
        room -= len(block.encode()) + 1
        if room < 0:
            cut = counted(sum(each.startswith("- ") for each in blocks[count:]), "entry", "entries")
            blocks[count:] = [f"\n{cut} did not fit. `--format text --all` prints everything."]
            break
    return text + "".join(f"{block}\n" for block in blocks)


def escaped(text: str) -> str:
    """Keeps code spans. Nothing else can become a link, an image, HTML or a mention."""
    pieces = re.split(r"(?<!`)`([^`]+)`(?!`)", printable(text))
    return "".join(_code(piece) if index % 2 else _plain(piece) for index, piece in enumerate(pieces))


def _plain(text: str) -> str:
    # GitHub finds mentions and bare links after it has undone escapes, but never in code.
    pieces = re.split(r"(\S*(?:@|://|www\.)\S*)", text) if re.search(r"@|://|www\.", text) else [text]
    return "".join(
        f" {_code(piece)} " if index % 2 else re.sub(r"[][\\`*_<>&|~#$]", r"\\\g<0>", piece)
        for index, piece in enumerate(pieces)
    )


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def _blocks(report: Report) -> Iterator[str]:
    """What was not checked comes first, so that no length of findings can push it out."""
    outcome = report.outcome
    if outcome.crashes or outcome.skipped:
        yield "\n### Not fully checked\n"
        yield from (f"- {escaped(crash)}" for crash in outcome.crashes)
        yield from (f"- {_code(each.path)} — {escaped(each.reason)}" for each in outcome.skipped)
    if outcome.added_suppressions:
        yield "\n### Suppressions added\n"
        for each in outcome.added_suppressions:
            yield f"- {_code(f'{each.path}:{each.line}')} — {escaped(sentences.suppressing(each))}"
    for severity, group in groupby(outcome.findings, key=lambda finding: finding.severity):
        yield f"\n### {severity.label.capitalize()}\n"
        yield from (_finding(finding, suggests=report.suggests) for finding in group)
    if outcome.fixed:
        yield "\n### Fixed\n"
        yield from (f"- {_code(f'{f.path}:{f.line}')} — {escaped(f.message)} ({_code(f.rule)})" for f in outcome.fixed)
    if report.siblings:
        yield "\n### Siblings\n"
        for sibling in report.siblings:
            place = sibling.location
            yield f"- {_code(f'{place.path}:{place.line}')} — {escaped(sentences.remaining(sibling))}"


def _finding(finding: Reported, *, suggests: bool) -> str:
    lines = [f"- {_code(f'{finding.path}:{finding.line}')} — {escaped(finding.message)} ({_code(finding.rule)})"]
    lines += [f"  - trigger: {escaped(finding.trigger)}"]
    lines += [f"  - see {_code(f'{place.path}:{place.line}')} — {escaped(note)}" for place, note in finding.related]
    return "\n".join([*lines, *([f"  - remedy: {escaped(finding.remedy)}"] if suggests else [])])
