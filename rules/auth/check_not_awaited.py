from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    place_of,
    rule,
    variable_of,
)
from bughunt.api.asynchrony import is_pending, runs_in_browser
from bughunt.api.routes import (
    check_calls,
    is_given_continuation,
)


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=check_calls)
def check_not_awaited(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """An asynchronous permission check is not awaited.

    Why it breaks: a promise or coroutine is truthy whatever it will answer, and a refusal that nobody awaits
    does not stop the code after it.

    Fires on: an async check that stands as a statement, or is tested, directly or through a variable, without `await`.

    Quiet on: a check that is awaited later, returned, passed on, or given a callback; front-end code.
    """
    holder = call.parent
    variable = variable_of(holder.target) if isinstance(holder, ir.Assign) else None
    is_tested = _is_tested(call) or bool(
        variable and variable.uses and len(variable.bindings) == 1 and all(map(_is_tested, variable.uses))
    )
    if not (is_tested or isinstance(holder, ir.Block)) or not is_pending(repo, call):
        return
    if runs_in_browser(repo, call.module) or is_given_continuation(call):
        return
    kind = "coroutine" if call.is_python else "promise"
    outcome = (
        f"the {kind} is truthy" if is_tested else "it never runs" if call.is_python else "nothing waits for its refusal"
    )
    yield Finding(
        call,
        bug=f"the check `{dotted(call.callee)}` is async, and is not awaited",
        trigger=f"a caller whom `{call.name}` would refuse reaches {place_of(call)}: {outcome}, so the request goes on",
        remedy=f"write `await {dotted(call.callee)}(…)`",
        subject=call.name,
    )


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
