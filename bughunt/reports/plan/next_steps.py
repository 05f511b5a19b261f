"""What a pass did, and what comes next."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from bughunt.core.naming import counted
from bughunt.planning.loop.hardening import PASSES_BEFORE_STOPPING, Hardened, Outcome
from bughunt.planning.loop.imported import persona_of
from bughunt.planning.plan import MARKDOWN_SUFFIXES


def next_steps(hardened: Hardened, out: str, handoff: str) -> Iterator[str]:
    done = hardened.done
    yield (
        f"Pass {done.number}: {len(done.open)} open, {len(done.resolved)} resolved, {len(done.accepted)} accepted; "
        f"the revision mends {len(done.fixed)}."
    )
    revision = os.path.join(out, done.wrote)
    unlisted = [name for name in hardened.texts if not name.lower().endswith(MARKDOWN_SUFFIXES)]
    again = shlex.join(["bughunt", "plan", os.path.join(revision, *unlisted), "--out", out])
    if done.outcome == Outcome.MALFORMED:
        yield "No version was written. Mend the plan, and run the same command again."
    elif done.outcome == Outcome.STOPPED:
        ids = ", ".join(each.id for each in hardened.stuck)
        yield f"STOP: {ids} survived {PASSES_BEFORE_STOPPING} passes unchanged, so a person must decide."
        yield "Redesign that part of the plan, or accept the finding with `--accept ID --because TEXT`."
        if handoff:
            yield f"None of them blocks, so the handoff brief is {handoff}."
    elif done.outcome == Outcome.BLOCKED:
        left = [each for each in hardened.blockers if each.id not in done.fixed]
        yield f"{counted(len(hardened.blockers), 'blocker')}: version {done.version} is in {revision}."
        yield (
            f"The author must mend {len(left)} of them. Edit that version, then run `{again}`."
            if left
            else f"Run `{again}`."
        )
    else:
        if done.outcome == Outcome.FOLDED:
            yield f"Warnings only: the mechanical edits are folded into version {done.version}, in {revision}."
            yield f"The review of the folded edits found {counted(len(hardened.brought_in), 'new finding')}."
        yield (
            f"The handoff brief is {handoff}."
            if handoff
            else f"No blocker is left. `{again} --handoff` writes the brief."
        )
    for each in hardened.brought_in:
        yield f"New in the revision, at {each.evidence.file}:{each.evidence.line}: {each.title} [{each.id}]"
    if personas := sorted({persona for each in done.open if (persona := persona_of(each))}):
        yield f"The findings of {', '.join(personas)} stay open until a later --import of theirs leaves them out."
