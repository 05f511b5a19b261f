"""One pass: what is open, what became of the rest, and what comes next. It writes nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from bughunt.api.declarations import Rule
from bughunt.core.errors import CouldNotCheck
from bughunt.planning.concern import Concern, grouped, ungrouped
from bughunt.planning.dispositions import dispositions
from bughunt.planning.identity import earlier_selves
from bughunt.planning.loop.acceptance import newly_accepted, still_accepted
from bughunt.planning.loop.imported import Opinion, persona_of
from bughunt.planning.loop.ledger import Ledger, Pass
from bughunt.planning.loop.revision import revised
from bughunt.planning.plan import PHASE_FILE, Plan
from bughunt.planning.review import Review, reviewed

PASSES_BEFORE_STOPPING = 3


class Outcome(StrEnum):
    BLOCKED = "blocked"
    FOLDED = "folded"
    CLEAN = "clean"
    STOPPED = "stopped"
    MALFORMED = "malformed"


class Hardened(NamedTuple):
    """`texts` is the revised plan, if there is one, and `after` its review; else the review of the plan as given."""

    done: Pass
    texts: Mapping[str, str]
    after: Review
    brought_in: list[Concern]
    """What the review of the pass's own edits found."""
    stuck: list[Concern]

    @property
    def unaccepted(self) -> list[Concern]:
        """What is open in the plan as it was given."""
        is_malformed = self.done.outcome == Outcome.MALFORMED
        return self.after.concerns if is_malformed else [each for each in self.done.open if each not in self.brought_in]

    @property
    def blockers(self) -> list[Concern]:
        return [each for each in self.done.open if each.blocks]


def standing_imports(ledger: Ledger, opinions: Sequence[Opinion], plan: Plan) -> list[Concern]:
    """bughunt cannot tell when another reviewer's finding is met, so it stands until that reviewer drops it."""
    heard = {None, *(each.persona for each in opinions)}
    earlier = ledger.passes[-1].open if ledger.passes else []
    standing = [each._replace(cue="(?!)") for each in earlier if persona_of(each) not in heard]
    standing = [_within(plan, each) for each in standing]
    return [*standing, *(concern for each in opinions for concern in each.concerns)]


def _within(plan: Plan, concern: Concern) -> Concern:
    """A finding about a file that has since been renamed is about the plan."""
    is_there = concern.evidence.file in plan.documents
    return concern if is_there else concern._replace(evidence=concern.evidence._replace(file=plan.main, line=1))


def hardened(
    review: Review, rules: Sequence[Rule], ledger: Ledger, accepting: Mapping[str, str], imported: Sequence[Concern]
) -> Hardened:
    """`accepting` gives the reason for each id. The Pass has no `wrote` yet."""
    last = ledger.passes[-1] if ledger.passes else Pass(0, 1, "", "", [], [], {}, [])
    done = last._replace(number=last.number + 1, wrote="", resolved=[], fixed=[])
    if review.is_malformed:  # Nothing was checked, so nothing is resolved.
        accepted = last.accepted | newly_accepted([*last.open, *imported], last.accepted, accepting)
        left = {each.id: each for each in (*last.open, *imported, *review.concerns) if each.id not in accepted}
        return Hardened(
            done._replace(outcome=Outcome.MALFORMED, open=[*left.values()], accepted=accepted), {}, review, [], []
        )
    plan, present = review.survey.plan, ungrouped(review.concerns)
    _require_whole(plan, last)
    accepted = still_accepted(last, review.concerns) | {each.id: (each, reason) for each, reason in review.settled}
    shown = grouped(each for each in present if each.id not in accepted)
    accepted |= newly_accepted([*last.open, *present, *shown], accepted, accepting)
    still = grouped(each for each in present if each.id not in accepted)
    standing = {*accepted, *(each.id for each in earlier_selves(present, ungrouped(last.open)).values())}
    done = done._replace(
        open=still,
        resolved=[each for each in last.open if each.id not in standing],
        accepted=accepted,
        decided=list(dict.fromkeys([*last.decided, *dispositions(plan)])),
        files=list(plan.documents),
    )
    if stuck := [each for each in still if _has_survived(each, ledger)]:
        return Hardened(done._replace(outcome=Outcome.STOPPED), {}, review, [], stuck)
    texts = revised(review, rules, {each.id for each in ungrouped(still)})
    after, brought_in = review, []
    if texts != {name: each.text for name, each in plan.documents.items()}:
        earlier = [*(concern for concern, _ in accepted.values()), *still]
        after = reviewed(Plan(texts), review.survey.repo, rules, "", imported, review.history, earlier)
        remaining = {each.id: each for each in ungrouped(after.concerns)}
        known = {each.id for each in ungrouped(earlier)}
        brought_in = grouped(each for key, each in remaining.items() if key not in known)
        fixed = [each.id for each in still if not any(part.id in remaining for part in each.parts)]
        done = done._replace(open=[*still, *brought_in], fixed=fixed)
    if any(each.blocks for each in done.open):
        done = done._replace(outcome=Outcome.BLOCKED, version=last.version + 1)
    else:
        done = done._replace(outcome=Outcome.FOLDED if done.open else Outcome.CLEAN)
    return Hardened(done, texts, after, brought_in, [])


def _require_whole(plan: Plan, last: Pass) -> None:
    """With one phase's file alone, the findings of every other file would pass for resolved."""
    if len(plan.documents) == 1 < len(last.files) and plan.main in last.files and PHASE_FILE.fullmatch(plan.main):
        raise CouldNotCheck(
            f"{plan.main} is one of {len(last.files)} files that the last pass read. Name their folder."
        )


def _has_survived(concern: Concern, ledger: Ledger) -> bool:
    earlier = [each for each in ledger.passes if each.outcome != Outcome.MALFORMED][1 - PASSES_BEFORE_STOPPING :]
    mark = (concern.id, concern.evidence.quote)
    return len(earlier) == PASSES_BEFORE_STOPPING - 1 and all(
        any((each.id, each.evidence.quote) == mark for each in one.open) for one in earlier
    )
