"""The attack report. It reads well in a terminal, and is Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from bughunt.core.naming import counted
from bughunt.core.pattern import Pattern
from bughunt.planning.concern import listed
from bughunt.planning.mutations import Mutation, mutations
from bughunt.reports.plan.report import PlanReport
from bughunt.reports.terminal import printable

MOST_FINDINGS = 15
_SPAN_OR_MARKUP = Pattern(r"\\.|(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)|(?P<markup><(?=[a-z/!?])|(?<=\])\()")


def render(report: PlanReport) -> str:
    return joined([*attack(report), *(audit(report) if report.hardened else ()), *_section("Next", report.next_steps)])


def as_file(report: PlanReport) -> str:
    """Every finding, for a file that may be rendered."""
    return "".join(f"{inert(line)}\n" for line in render(report._replace(shows_all=True)).splitlines())


def inert(line: str) -> str:
    """Outside code spans, a plan's words become no tag, link or image."""
    return _SPAN_OR_MARKUP.regex.sub(lambda found: f"\\{found[0]}" if found["markup"] else found[0], line)


def joined(lines: Iterable[str]) -> str:
    return "".join(f"{printable(line)}\n" for line in lines)


def attack(report: PlanReport) -> Iterator[str]:
    survey, concerns = report.review.survey, report.concerns
    yield f"# Attack report: {counted(len(concerns), 'finding')} in {counted(len(survey.plan.phases), 'phase')}"
    shown = concerns if report.shows_all else concerns[:MOST_FINDINGS]
    for severity, group in groupby(shown, key=lambda each: each.severity):
        yield from ("", f"## {severity.label.title()}")
        for each in group:
            yield from ("", f"- {report.place(each.evidence)} — {each.title} [{each.check} {each.id}]")
            yield from [f"  > {each.evidence.quote}", ""] if each.evidence.quote else ()
            yield from (f"  {each.rationale}", f"  Fix: {each.fix}")
            yield from (f"  Also at {report.place(other)}: {other.quote}" for other in each.related)
    if rest := len(concerns) - len(shown):
        yield from ("", f"And {rest} more; --all prints them.")
    found = list(mutations(survey))
    if found:
        yield from ("", "## Transaction safety", "")
        rows = [
            (
                f"`{each.name}` ({report.place(each.evidence)})",
                ", ".join(each.writes),
                each.success_path,
                each.error_path,
                each.rollback,
            )
            for each in found
        ]
        yield from _table(("Function", "Writes", "Success path", "Error path", "Rollback"), rows)
        yield from ("", "## Results and errors", "")
        rows_of_results = [
            (f"`{each.name}`", "; ".join(each.results) or "nothing", "; ".join(each.errors) or "none") for each in found
        ]
        yield from _table(("Function", "Result shapes", "Error strings"), rows_of_results)
        yield from ("", "## Edge cases", "")
        coverage = [(f"`{each.name}`", *(test or "no test" for test in each.edge_cases.values())) for each in found]
        yield from _table(("Function", *map(str.capitalize, found[0].edge_cases)), coverage)
    yield from _section("Remaining risks", remaining_risks(report, found) or ["None that bughunt can see."])


def remaining_risks(report: PlanReport, found: Sequence[Mutation]) -> list[str]:
    risks = [f"Accepted or rejected: {each.title} [{each.id}] — {reason}" for each, reason in report.accepted]
    risks += [f"Unsure: {each.title} ({report.place(each.evidence)}), but {why}." for each, why in report.review.unsure]
    for each in found:
        if gaps := [edge for edge, test in each.edge_cases.items() if not test]:
            risks.append(f"No test of `{each.name}` covers {counted(len(gaps), 'edge case')}.")
    risks += [f"Not checked: the block at {report.place(each)} does not parse." for each in report.unread()]
    risks += [f"Not checked: {crash}" for crash in report.review.crashes]
    if report.passed_over:
        risks.append(f"Not checked: {listed(report.passed_over)}. Only plan.md and phase-NN-slug.md are read.")
    plan = report.review.survey.plan
    foreign = (each for each in plan.phases if each not in plan.english_phases)
    risks += [
        f"Not checked: the prose of {each.label} on the reliability axes, as it is not English." for each in foreign
    ]
    if report.review.is_malformed:
        risks.append("Nothing was checked.")
    elif not report.review.survey.code:
        risks.append("The plan has no Python, TypeScript or SQL to check, so only its prose was read.")
    return risks


def audit(report: PlanReport) -> Iterator[str]:
    yield from ("", "## Necessity audit", "")
    rows = [
        (
            each.kind,
            f"`{each.name}` ({report.place(each.evidence)})",
            report.place(each.need) if each.need else "none cited",
            each.precedent or "none found",
        )
        for each in report.additions
    ]
    nothing = "No new service, endpoint, column, scheduled job, environment variable or integration was found."
    yield from _table(("Kind", "Addition", "Measured need", "Already in the repository"), rows) if rows else [nothing]


def _section(title: str, items: Sequence[str]) -> list[str]:
    return ["", f"## {title}", "", *(f"- {item}" for item in items)] if items else []


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for row in (header, ["---"] * len(header), *rows):
        cells = (cell.replace("|", r"\|") for cell in row)
        yield f"| {' | '.join(cells)} |"
