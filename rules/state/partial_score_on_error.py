from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    always_exits,
    dotted,
    ir,
    quoted,
    root_of,
    rule,
    variable_of,
    words,
)
from bughunt.api.state import SCORES


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=ir.Try, is_unproven=True)
def partial_score_on_error(attempt: ir.Try, repo: Repo) -> Iterator[Finding]:
    """A score is added up in place, and an error halfway leaves the part as if it were the whole.

    Why it breaks: the handler carries on, so a submission is graded on only the parts that came before the error.

    Fires on: a score that grows in a loop inside `try` and is kept or used after it, with a handler that neither
    raises nor touches it.

    Quiet on: a local total that is stored within the `try`; a handler that resets the score or records the failure.
    """
    for step in attempt.body.find(ir.Assign):
        loop = step.enclosing(ir.Loop)
        is_score = (
            step.operator == "+=" and SCORES.intersection(words(dotted(step.target))) and _outlives(step, attempt)
        )
        if not is_score or loop is None or not attempt.body.contains(loop) or not (calls := loop.body.find(ir.Call)):
            continue
        holder = dotted(root_of(step.target))
        for handler in attempt.handlers:
            leaves = handler.find(ir.Raise) or (isinstance(step.target, ir.Name) and always_exits(handler.body))
            if not leaves and all(name.id != holder for name in handler.find(ir.Name)):
                yield Finding(
                    step,
                    bug=f"{quoted(step.target)} is added up in place, and the handler leaves it half done",
                    trigger=f"{quoted(calls[0].callee)} raises on the second item: "
                    "the first item's share stands as the final score",
                    remedy=f"record the failure, or set {quoted(step.target)} only once the loop has finished",
                    subject=dotted(step.target),
                    related=[(handler, "carries on")],
                )
                return


def _outlives(step: ir.Assign, attempt: ir.Try) -> bool:
    """A field does; a local one must be used after the `try`, with no test between that could tell of the failure."""
    if not isinstance(step.target, ir.Name):
        return True
    variable = variable_of(step.target)
    is_flagged = any(handler.find(ir.Assign) for handler in attempt.handlers)
    return not is_flagged and variable is not None and any(attempt.end <= use.start for use in variable.uses)
