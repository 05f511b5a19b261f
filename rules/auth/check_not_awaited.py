from collections.abc import Iterator, Sequence

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    callee_of,
    dotted,
    implied_by,
    ir,
    place_of,
    rule,
    variable_of,
)
from bughunt.api.asynchrony import is_pending, runs_in_browser
from bughunt.api.routes import (
    check_calls,
    denies,
    is_given_continuation,
    only_answers,
    route_around,
)

_FAILS = Pattern(r"^(raise|throw)\b|(status|abort)\w*\W+4\d\d\b")


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=check_calls)
def check_not_awaited(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """An asynchronous permission check is not awaited.

    Why it breaks: a promise or coroutine is truthy whatever it will answer, and a refusal that nobody awaits
    does not stop the code after it.

    Fires on: an async check that stands as a statement, or is tested, directly or through a variable, without `await`.
    It is high where a yes turns the caller away, since nobody then gets through.

    Quiet on: a check that is awaited later, returned, passed on, or given a callback; front-end code.
    """
    holder = call.parent
    variable = variable_of(holder.target) if isinstance(holder, ir.Assign) else None
    answers: Sequence[ir.Node] = variable.uses if variable and len(variable.bindings) == 1 else [call]
    is_tested = bool(answers) and all(map(_is_tested, answers))
    if not (is_tested or isinstance(holder, ir.Block)) or not is_pending(repo, call):
        return
    if runs_in_browser(repo, call.module) or is_given_continuation(call):
        return
    kind = "coroutine" if call.is_python else "promise"
    route, severity = route_around(repo, call), None
    place = route.label if route and route.path else place_of(call)
    awaited = f"`await {dotted(call.callee)}(…)`"
    remedy = f"write {awaited}"
    if not is_tested and (callee := callee_of(repo, call)) and only_answers(repo, callee):
        outcome = "nothing waits for its answer or reads it, so the request goes on"
        remedy = f"test what {awaited} gives, and stop the request when it refuses"
    elif not is_tested:
        outcome = f"{'it never runs' if call.is_python else 'nothing waits for its refusal'}, so the request goes on"
    elif _turns_away_when_true(answers[0]):
        outcome, severity = f"the {kind} is truthy, so it is turned away as if the answer were yes", Severity.HIGH
    else:
        outcome = f"the {kind} is truthy, so it is treated as if the answer were yes"
    yield Finding(
        call,
        bug=f"the check `{dotted(call.callee)}` is async, and is not awaited",
        trigger=f"a caller for whom `{call.name}` says no reaches {place}: {outcome}",
        remedy=remedy,
        subject=call.name,
        severity=severity,
    )


def _turns_away_when_true(answer: ir.Node) -> bool:
    branch = answer.statement
    if not isinstance(branch, ir.If) or not any(
        holds and part is answer for part, holds in implied_by(branch.test, True)
    ):
        return False
    return denies(branch.then) or any(_FAILS.search(each.text) for each in branch.then.statements)


def _is_tested(node: ir.Node) -> bool:
    parent = node.parent
    if isinstance(parent, ir.Op):
        is_first = parent.operands[0] is node
        return (
            parent.operator == "not"
            or (parent.operator in ("?:", "assert") and is_first)
            or (parent.operator in ("and", "or") and _is_tested(parent))
        )
    return isinstance(parent, ir.If) and parent.test is node
