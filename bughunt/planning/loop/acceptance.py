"""Which findings stand accepted. An acceptance is of what was reported, and not of what joins it later."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from bughunt.core.errors import CouldNotCheck
from bughunt.core.naming import did_you_mean
from bughunt.planning.concern import BLOCKER, Concern, ungrouped
from bughunt.planning.identity import earlier_selves, is_unchanged
from bughunt.planning.loop.imported import persona_of
from bughunt.planning.loop.ledger import Pass

Accepted = dict[str, tuple[Concern, str]]


def still_accepted(last: Pass, concerns: Sequence[Concern]) -> Accepted:
    """An acceptance follows its finding to another phase, and lapses when the finding grows worse or is another.

    An earlier review's decisions meet findings that are imported later.
    """
    present = ungrouped(concerns)
    was_open = {each.id for each in ungrouped(last.open)}
    # What was open is among the candidates, so that it never passes for an accepted twin that has moved.
    selves = earlier_selves(present, [*ungrouped(last.open), *(concern for concern, _ in last.accepted.values())])
    taken = {*(each.id for each in present), *(each.id for each in selves.values())}
    accepted = {key: each for key, each in last.accepted.items() if key not in taken}
    for concern in present:
        before = selves.get(concern.id)
        if before and before.id in last.accepted:
            if concern.severity <= before.severity and is_unchanged(concern, before):
                accepted[concern.id] = (concern._replace(severity=before.severity), last.accepted[before.id][1])
        elif persona_of(concern) and concern.id not in was_open:
            row = next((each for each in last.decided if each.covers(concern)), None)
            accepted |= {concern.id: (concern, row.text)} if row else {}
    if not last.files:  # Such a pass recorded a finding without its other places.
        whole = (each for each in concerns if each.id in accepted)
        accepted = {part.id: (part, accepted[each.id][1]) for each in whole for part in each.parts} | accepted
    return accepted


def newly_accepted(reported: Sequence[Concern], before: Accepted, accepting: Mapping[str, str]) -> Accepted:
    """`accepting` gives the reason for each id. Of two `reported` with one id, the later counts."""
    known = {each.id: each for each in reported}
    accepted: Accepted = {}
    for key, reason in accepting.items():
        if key not in known and key not in before:
            raise CouldNotCheck(f"no open finding has the id `{key}`.{did_you_mean(key, known)}")
        concern = known.get(key) or before[key][0]
        if key in known and concern.check == BLOCKER:
            raise CouldNotCheck(
                f"{key} is a BLOCKER, which cannot be accepted. Meet it, and import its reviewer again."
            )
        accepted |= {part.id: (part, reason) for part in concern.parts}
    return accepted
