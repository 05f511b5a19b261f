"""All the siblings of a run. They never fail it, not even by a crash."""

from __future__ import annotations

from collections.abc import Sequence

from bughunt.api import Repo, Rule, counted
from bughunt.engine.examine import contained
from bughunt.engine.results import Outcome
from bughunt.fixes.siblings.known import known_siblings
from bughunt.fixes.siblings.search import Search, Sibling


def siblings_of(
    repo: Repo, rules: Sequence[Rule], outcome: Outcome, *, of_any_fix: bool
) -> tuple[list[Sibling], list[str]]:
    """The siblings, and notes on what was not searched."""
    search = Search(repo)
    found: list[Sibling] = []
    notes: list[str] = []
    with contained("Looking for siblings", "this change", notes):
        found += known_siblings(search, rules, outcome.fixed)
        if of_any_fix:
            from bughunt.fixes.siblings.unknown import unknown_siblings

            found += unknown_siblings(search, list(outcome.seams))
    if search.unread:
        notes.append(
            f"Siblings were looked for in the nearest files; {counted(len(search.unread), 'other')} may hold more."
        )
    by_line: dict[tuple[str, int], Sibling | None] = {(each.path, each.line): None for each in outcome.findings}
    for each in found:
        by_line.setdefault((each.location.path, each.location.line), each)
    return sorted(filter(None, by_line.values()), key=lambda each: (each.fixed_at, each.location)), notes
