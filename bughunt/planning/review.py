"""Runs every check on a plan."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bughunt.api.declarations import Rule
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.engine.examine import contained
from bughunt.engine.results import Reported
from bughunt.planning.checks import (
    capacity,
    code,
    concurrency,
    dependencies,
    deploy_order,
    files,
    fixtures,
    imported_names,
    modules,
    observability,
    packaging,
    rollback,
    scripts,
    selected_tests,
    symbols,
    tables,
    test_code,
    tests,
)
from bughunt.planning.checks.ordinary_rules import as_concern, rule_findings
from bughunt.planning.concern import Axis, Check, Concern, Evidence, grouped, ungrouped
from bughunt.planning.dispositions import dispositions
from bughunt.planning.document import Block, Document
from bughunt.planning.doubts.history import NO_HISTORY, History
from bughunt.planning.doubts.reasons import Doubts
from bughunt.planning.identity import earlier_selves
from bughunt.planning.plan import Plan
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.resolve.repo import Repo

MALFORMED = Check("malformed-plan", Axis.CLAIMS, Severity.MEDIUM)
_SUPERSEDES = {
    "sql-injection": code.F_STRING_SQL.name,
    "no-timeout": dependencies.UNGUARDED_CALL.name,
    tables.MISSING_COLUMN.name: "migration-contradicts-history",
}
"""On one line, the first says all that the second would."""
_LINES_OF_A_START = 15
_STRUCTURE = Pattern(r"##+ |[-*] |\d+\. ")
_EACH_APART = (code.F_STRING_SQL.name, deploy_order.NEEDED_TOO_EARLY.name)
_CHECKS: Sequence[Callable[[Survey], Iterator[Concern]]] = (
    rollback.missing_backouts,
    tests.untested_phases,
    tests.promised_tests,
    tests.untested_errors,
    test_code.empty_tests,
    test_code.plain_cursor_mocks,
    deploy_order.late_prerequisites,
    deploy_order.removals_in_use,
    dependencies.unguarded_calls,
    dependencies.unsafe_retries,
    concurrency.described_races,
    observability.vague_alerts,
    observability.silent_metrics,
    capacity.described_load,
    capacity.unbounded_reads,
    capacity.unindexed_queries,
    capacity.described_lookups,
    files.missing_files,
    files.missing_lines,
    selected_tests.missing_test_ids,
    selected_tests.misspelt_test_classes,
    selected_tests.unmatched_selectors,
    selected_tests.missing_test_files,
    fixtures.missing_fixtures,
    modules.missing_modules,
    modules.missing_packages,
    modules.early_imports,
    scripts.missing_scripts,
    symbols.missing_names,
    imported_names.missing_imports,
    tables.missing_migration_targets,
    code.f_string_sql,
    code.broken_contracts,
    packaging.unguarded_imports,
    packaging.unexported_names,
)


class Review(NamedTuple):
    survey: Survey
    concerns: list[Concern]
    """Worst first."""
    settled: list[tuple[Concern, str]]
    """Those that the plan's Red Team Review has decided, each with the words that decide it."""
    reported: list[tuple[str, Code, Reported]]
    """The ordinary rules' findings as the engine gave them, each after the id of its concern."""
    crashes: list[str]
    unsure: Sequence[tuple[Concern, str]] = ()
    """What would be findings but for a reason to doubt them, each with that reason."""
    history: History = NO_HISTORY

    @property
    def is_malformed(self) -> bool:
        return any(each.check == MALFORMED.name for each in self.concerns)


def reviewed(
    plan: Plan,
    repo: Repo,
    rules: Sequence[Rule],
    fault: str = "",
    imported: Sequence[Concern] = (),
    history: History = NO_HISTORY,
    earlier: Sequence[Concern] = (),
) -> Review:
    """`fault` says why the plan's files could not be read as text, if they could not.

    `earlier` holds an earlier pass's findings: a plan does not shake one off, or soften it, by growing longer.
    """
    if malformed := _malformed(plan, fault):
        return Review(Survey(Plan({}), repo), [malformed], [], [], [])
    survey = Survey(plan, repo)
    crashes: list[str] = []
    found: list[Concern] = []
    for check in _CHECKS:
        with contained(f"the check {check.__name__}", plan.main, crashes):
            found += check(survey)
    from_rules = [(each, as_concern(survey, *each)) for each in rule_findings(survey, rules, crashes)]
    found += [concern for _, concern in from_rules if concern]
    raised = earlier_selves(found, ungrouped(earlier))
    found = [_no_milder(each, raised.get(each.id, each)) for each in found]
    found = found if survey.is_brief else [_with_its_phase(each) for each in found]
    doubts = Doubts(survey, history, found)
    sharper = (each for each in found if each.check in _SUPERSEDES and (each.id in raised or not doubts.about(each)))
    superseded = {(_SUPERSEDES[each.check], each.evidence) for each in sharper}
    distinct: dict[str, Concern] = {}
    for concern in sorted([*found, *imported], key=lambda each: (bool(each.doubt), each.rank)):
        if (concern.check, concern.evidence) not in superseded:
            distinct.setdefault(concern.id, concern)
    unsure = [(each, reason) for each in distinct.values() if each.id not in raised and (reason := doubts.about(each))]
    for concern, _ in unsure:
        del distinct[concern.id]
    decided = list(dispositions(plan))
    verdicts = {each: next((row.text for row in decided if row.covers(each)), "") for each in distinct.values()}
    settled = [(each, verdict) for each, verdict in verdicts.items() if verdict]
    concerns = grouped(each for each, verdict in verdicts.items() if not verdict)
    reported = [(concern.id, *each) for each, concern in from_rules if concern]
    return Review(survey, concerns, settled, reported, crashes, unsure, history)


def _no_milder(concern: Concern, before: Concern) -> Concern:
    """A rule may grade the same line lower once other files name its function."""
    is_unchanged = concern.evidence.quote == before.evidence.quote
    return concern._replace(severity=max(concern.severity, before.severity)) if is_unchanged else concern


def _with_its_phase(concern: Concern) -> Concern:
    """In a long plan, what one check finds in one phase is one finding."""
    is_apart = not concern.phase or concern.check in _EACH_APART
    return concern if is_apart else concern.of_fault("phase", concern.phase)


def _malformed(plan: Plan, fault: str) -> Concern | None:
    documents = plan.documents.values()
    evidence = Evidence(plan.main, 1, "")
    has_content = any(isinstance(each, Block) or not each.is_heading for one in documents for each in one.pieces)
    if unclosed := next(filter(_loses_much, documents), None):
        line = unclosed.unclosed_fence or 1
        evidence = Evidence(unclosed.name, line, unclosed.lines[line - 1].strip())
        fault = fault or f"the code fence at {unclosed.name}:{line} is never closed, and swallows the rest of the file"
    elif not has_content:
        fault = fault or "it is empty, or has nothing but headings"
    elif not any(each.headings or len(each.pieces) > 1 or "`" in each.text for each in documents):
        fault = fault or "it has no headings, steps or code"
    if not fault:
        return None
    return MALFORMED.at(
        evidence,
        "",
        "The plan is empty or malformed",
        f"The plan cannot be reviewed: {fault}.",
        "Write it as UTF-8 Markdown: one file, or a folder with plan.md and phase-NN-slug.md files.",
    )


def _loses_much(document: Document) -> bool:
    """A stray fence near the end hides little: the rest is reviewed, and the report names what was not."""
    line, lines = document.unclosed_fence or 0, document.lines
    is_last_block = line > _LINES_OF_A_START and not any(map(_STRUCTURE.match, lines[line:]))
    return 0 < line < max(len(lines) * 3 // 4, 40) and not is_last_block
