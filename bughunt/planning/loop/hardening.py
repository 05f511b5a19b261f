"""One pass: what is open, what became of the rest, and what comes next. It writes nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from bughunt.api.declarations import Rule
from bughunt.core.errors import CouldNotCheck
from bughunt.core.naming import did_you_mean
from bughunt.planning.concern import BLOCKER, Concern
from bughunt.planning.dispositions import dispositions
from bughunt.planning.loop.imported import Opinion, persona_of
from bughunt.planning.loop.ledger import Ledger, Pass
from bughunt.planning.loop.revision import revised
from bughunt.planning.plan import Plan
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


def hardened(review: Review, rules: Sequence[Rule], ledger: Ledger, accepting: Mapping[str, str]) -> Hardened:
    """`accepting` gives the reason for each id. The Pass has no `wrote` yet."""
    last = ledger.passes[-1] if ledger.passes else Pass(0, 1, "", "", [], [], {}, [])
    if review.is_malformed:  # Nothing was checked, so nothing is resolved.
        still = list({each.id: each for each in (*last.open, *review.concerns)}.values())
        done = Pass(last.number + 1, last.version, Outcome.MALFORMED, "", still, [], last.accepted, [], last.decided)
        return Hardened(done, {}, review, [], [])
    accepted = _still_accepted(last, review.concerns) | {each.id: (each, reason) for each, reason in review.settled}
    accepted |= _accepted({each.id: each for each in (*last.open, *review.concerns)}, accepted, accepting)
    still = [each for each in review.concerns if each.id not in accepted]
    known = {*accepted, *(each.id for each in still)}
    resolved = [each for each in last.open if each.id not in known]
    decided = list(dict.fromkeys([*last.decided, *dispositions(review.survey.plan)]))
    done = Pass(last.number + 1, last.version, "", "", still, resolved, accepted, [], decided)
    if stuck := [each for each in still if _has_survived(each, ledger)]:
        return Hardened(done._replace(outcome=Outcome.STOPPED), {}, review, [], stuck)
    texts = revised(review, rules, {each.id for each in still})
    after, brought_in = review, []
    if texts != {name: each.text for name, each in review.survey.plan.documents.items()}:
        imported = [each for each in still if persona_of(each)]
        earlier = [*(concern for concern, _ in accepted.values()), *still]
        after = reviewed(Plan(texts), review.survey.repo, rules, "", imported, review.history, earlier)
        left = {each.id for each in after.concerns}
        brought_in = [each for each in after.concerns if each.id not in known]
        done = done._replace(open=[*still, *brought_in], fixed=[each.id for each in still if each.id not in left])
    if any(each.blocks for each in done.open):
        done = done._replace(outcome=Outcome.BLOCKED, version=last.version + 1)
    else:
        done = done._replace(outcome=Outcome.FOLDED if done.open else Outcome.CLEAN)
    return Hardened(done, texts, after, brought_in, [])


def _still_accepted(last: Pass, concerns: Sequence[Concern]) -> dict[str, tuple[Concern, str]]:
    """An acceptance lapses when its finding grows worse. An earlier review's decisions meet findings imported later."""
    accepted = dict(last.accepted)
    for concern in concerns:
        if concern.id in accepted and concern.severity > accepted[concern.id][0].severity:
            del accepted[concern.id]
        elif persona_of(concern) and all(each.id != concern.id for each in last.open):
            row = next((each for each in last.decided if each.covers(concern)), None)
            accepted = {concern.id: (concern, row.text)} | accepted if row else accepted
    return accepted


def _accepted(
    known: Mapping[str, Concern], before: Mapping[str, tuple[Concern, str]], accepting: Mapping[str, str]
) -> dict[str, tuple[Concern, str]]:
    for key in accepting:
        if key not in known and key not in before:
            raise CouldNotCheck(f"no open finding has the id `{key}`.{did_you_mean(key, known)}")
        if key in known and known[key].check == BLOCKER:
            raise CouldNotCheck(
                f"{key} is a BLOCKER, which cannot be accepted. Meet it, and import its reviewer again."
            )
    return {key: (known.get(key) or before[key][0], reason) for key, reason in accepting.items()}


def _has_survived(concern: Concern, ledger: Ledger) -> bool:
    earlier = [each for each in ledger.passes if each.outcome != Outcome.MALFORMED][1 - PASSES_BEFORE_STOPPING :]
    mark = (concern.id, concern.evidence.quote)
    return len(earlier) == PASSES_BEFORE_STOPPING - 1 and all(
        any((each.id, each.evidence.quote) == mark for each in one.open) for one in earlier
    )
