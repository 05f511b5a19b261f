from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, quoted, root_of, rule, words
from bughunt.api.state import SCORES


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=ir.Try)
def partial_score_on_error(attempt: ir.Try, repo: Repo) -> Iterator[Finding]:
    """A score is added up in place, and an error halfway leaves the part as if it were the whole.

    Why it breaks: the handler carries on, so a submission is graded on only the parts that came before the error.

    Fires on: a score in a record or row that grows in a loop inside `try`, with a handler that neither raises nor
    touches that record.

    Quiet on: a local total that is stored after the loop; a handler that resets the score or records the failure.
    """
    for step in attempt.body.find(ir.Assign):
        loop = step.enclosing(ir.Loop)
        is_score = (
            step.operator == "+="
            and not isinstance(step.target, ir.Name)
            and SCORES.intersection(words(dotted(step.target)))
        )
        if not is_score or loop is None or not attempt.body.contains(loop) or not (calls := loop.body.find(ir.Call)):
            continue
        holder = dotted(root_of(step.target))
        for handler in attempt.handlers:
            if not handler.find(ir.Raise) and all(name.id != holder for name in handler.find(ir.Name)):
                yield Finding(
                    step,
                    bug=f"{quoted(step.target)} is added up in place, and the handler leaves it half done",
                    trigger=f"{quoted(calls[0].callee)} raises on the second item: "
                    "the first item's share stands as the final score",
                    remedy=f"add up in a local variable, and set {quoted(step.target)} after the loop",
                    subject=dotted(step.target),
                    related=[(handler, "carries on")],
                )
                return
