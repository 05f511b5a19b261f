"""The brief for whoever carries a plan out: the plan itself, with rules and gates, and none of its history."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from bughunt.planning.document import Document
from bughunt.planning.irreversible import irreversible_steps
from bughunt.planning.loop.commentary import without_commentary
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey
from bughunt.reports.plan.text import inert

_RULES = """\
# Handoff brief

## Rules for whoever executes this plan

1. Do the phases in order, one at a time, and only what each one says.
2. At each STOP gate, run the phase's tests, report the result, and wait for approval.
3. Before a step flagged IRREVERSIBLE, confirm that its backup or backout works, and get a person's approval.
4. If the repository differs from what the plan says, or a test fails, stop and report it. Do not improvise.
5. Never weaken, skip or delete a test to get through a gate.

---
"""


def render(survey: Survey) -> str:
    documents = survey.plan.documents.values()
    return "\n".join([_RULES, *(without_commentary(each.name, _gated(survey, each)) for each in documents)])


def _gated(survey: Survey, document: Document) -> str:
    """A phase's flags stand under its heading, and its gate at its end."""
    notes: dict[int, list[str]] = defaultdict(list)
    notes[len(document.lines) + 1] += [document.missing_fence] if document.missing_fence else []
    if document.name == survey.plan.main:
        notes[1] += _flags(survey, survey.plan.general)
    for phase in (each for each in survey.plan.phases if each.file == document.name):
        # An overview or a list of rollbacks repeats the phases' headings, with less under them.
        section = max(phase.sections, key=lambda each: each.end - each.line, default=None)
        heading = section or next(iter(document.headings), None)
        is_underlined = heading is not None and not document.lines[heading.line - 1].lstrip().startswith("#")
        notes[heading.line + 1 + is_underlined if heading else 1] += _flags(survey, phase)
        goal = "calling the work done" if phase is survey.plan.phases[-1] else "starting the next phase"
        gate = f"**STOP.** Run the tests of {phase.label}, report the result, and wait for approval before {goal}."
        title = f"{'#' * (section.level if section else 2)} STOP gate after {phase.label}"
        notes[section.end if section else len(document.lines) + 1] += ("", title, "", gate, "")
    lines = [*document.lines, ""]
    if document.front_matter:  # Anywhere but at the top of a file, it would read as a heading.
        lines[0], lines[document.front_matter - 1] = "````yaml", "````"
    numbered = enumerate(lines, 1)
    return "\n".join(line for number, own in numbered for line in (*notes.get(number, ()), own))


def _flags(survey: Survey, phase: Phase) -> Iterator[str]:
    for evidence, action in irreversible_steps(survey, phase):
        yield from ("", inert(f"> **IRREVERSIBLE** ({action}): {evidence.quote}"), "")
