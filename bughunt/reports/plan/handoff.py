"""The brief for whoever carries a plan out: the plan itself, with rules and gates, and none of its history."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.planning.document import Document
from bughunt.planning.hazards import hazards_in
from bughunt.planning.loop.sections import without_commentary
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey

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
    notes: dict[int, list[str]] = {}
    phases = [each for each in survey.plan.phases if each.file == document.name]
    if document.name == survey.plan.main:
        notes[1] = list(_flags(survey, survey.plan.general))
    for phase in phases:
        heading = next((each for each in document.headings if each.line == phase.line), None)
        is_whole_file = heading is None or (heading is document.headings[0] and len(phases) == 1)
        end = len(document.lines) + 1 if heading is None or is_whole_file else heading.end
        is_underlined = heading is not None and not document.lines[heading.line - 1].lstrip().startswith("#")
        notes.setdefault(phase.line + bool(heading) + is_underlined, []).extend(_flags(survey, phase))
        goal = "calling the work done" if phase is survey.plan.phases[-1] else "starting the next phase"
        gate = f"**STOP.** Run the tests of {phase.label}, report the result, and wait for approval before {goal}."
        notes.setdefault(end, []).extend(
            ("", f"{'#' * (heading.level if heading else 2)} STOP gate after {phase.label}", "", gate, "")
        )
    numbered = enumerate([*document.lines, ""], 1)
    return "\n".join(line for number, own in numbered for line in (*notes.get(number, ()), own))


def _flags(survey: Survey, phase: Phase) -> Iterator[str]:
    steps = {each.evidence: each.action for each in hazards_in(survey, phase) if each.is_irreversible}
    for evidence, action in steps.items():
        yield from ("", f"> **IRREVERSIBLE** ({action}): {evidence.quote}", "")
