from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, quoted, rule, variable_of
from bughunt.api.asynchrony import is_pending
from bughunt.api.failures import can_reject, is_tidying


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=ir.Try)
def unawaited_return_in_try(attempt: ir.Try, repo: Repo) -> Iterator[Finding]:
    """A promise or coroutine is returned from a `try` without await.

    Why it breaks: the `try` is left before the work ends, so the handler never sees its failure and `finally`
    releases what the work still uses.

    Fires on: `return call()` of an async call, when the `try` awaits nothing else that its handler could be meant
    for, or when `finally` closes something that the call uses.

    Quiet on: `return await`; a promise with its own `.catch`; a handler that only rethrows; a synchronous Python
    function, which hands its caller the awaitable on purpose.
    """
    function = attempt.function
    if function is None or (attempt.is_python and not function.is_async):
        return
    handlers = [each for each in attempt.handlers if not _only_rethrows(each)]
    closed = {dotted(c.receiver) for c in attempt.final.find(ir.Call) if is_tidying(c)} if attempt.final else set()
    for returned in attempt.body.find(ir.Return):
        call = _value_of(returned, attempt)
        if not isinstance(call, ir.Call) or returned.enclosing(ir.Try) is not attempt:
            continue
        held = next((name.id for name in call.find(ir.Name) if name.id in closed), None)
        is_only_work = all(call.contains(each) for each in attempt.body.find(ir.Await))
        if not (held or (handlers and is_only_work)) or not is_pending(repo, call):
            continue
        if held:
            trigger = f"any call of {place_of(call)}: `finally` releases `{held}` while {quoted(call)} still needs it"
        elif attempt.is_python or can_reject(repo, call):
            trigger = f"{quoted(call)} fails: the handler in {place_of(call)} is skipped and the caller gets the error"
        else:
            continue
        yield Finding(
            returned,
            bug=f"`{dotted(call.callee)}` is returned from inside `try` without await",
            trigger=trigger,
            remedy="write `return await`" + ("" if function.is_async else f" and make {place_of(call)} async"),
            subject=call.name,
            severity=Severity.LOW if not held and all(map(_only_converts, handlers)) else None,
        )
        return


def _value_of(returned: ir.Return, attempt: ir.Try) -> ir.Node | None:
    """The returned expression, or the value of a variable that the `try` sets only to return it."""
    variable = variable_of(returned.value) if returned.value else None
    if variable and len(variable.uses) == len(variable.bindings) == 1 and attempt.contains(variable.own[0].site):
        return variable.own[0].value
    return returned.value


def _only_converts(handler: ir.Catch) -> bool:
    """It throws a framework's HTTP error and does nothing else, much as the framework does for any failure."""
    steps = handler.body.statements
    return len(steps) == 1 and isinstance(steps[0], ir.Raise) and "HttpException" in steps[0].text


def _only_rethrows(handler: ir.Catch) -> bool:
    return any(
        (isinstance(first, ir.Raise) and not first.find(ir.Call))
        or (isinstance(first, ir.Return) and dotted(first.value) == "Promise.reject()")
        for first in handler.body.statements[:1]
    )
