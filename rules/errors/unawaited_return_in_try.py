from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, quoted, rule, variable_of
from bughunt.api.asynchrony import is_pending, runs_in_browser
from bughunt.api.failures import always_throws, can_reject, contact_in, guarding_try, is_tidying
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=ir.Try)
def unawaited_return_in_try(attempt: ir.Try, repo: Repo) -> Iterator[Finding]:
    """A promise or coroutine is returned from a `try` without await.

    Why it breaks: the `try` is left before the work ends, so the handler never sees its failure and `finally`
    releases what the work still uses.

    Fires on: `return call()` of an async call, when the `try` awaits nothing else that its handler could be meant for,
    or when `finally` closes something that the call uses. In a grown project the first is low unless the handler would
    have recovered, and the call is all of the `try` or reaches a database, the network or the disk; the second is low
    for `end()`, which often lets queued work finish.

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
        is_cut_off = held and (f"{held}.end(" not in attempt.text or is_in_full_sight(repo, call))
        yield Finding(
            returned,
            bug=f"`{dotted(call.callee)}` is returned from inside `try` without await",
            trigger=trigger,
            remedy="write `return await`" + ("" if function.is_async else f" and make {place_of(call)} async"),
            subject=call.name,
            severity=None if is_cut_off or (handlers and _loses_a_recovery(repo, call, handlers)) else Severity.LOW,
        )
        return


def _value_of(returned: ir.Return, attempt: ir.Try) -> ir.Node | None:
    """The returned expression, or the value of a variable that the `try` sets only to return it."""
    variable = variable_of(returned.value) if returned.value else None
    if variable and len(variable.uses) == len(variable.bindings) == 1 and attempt.contains(variable.own[0].site):
        return variable.own[0].value
    return returned.value


def _loses_a_recovery(repo: Repo, call: ir.Call, handlers: list[ir.Catch]) -> bool:
    """A handler that only rewords the error leaves its caller with a failure either way."""
    if is_in_full_sight(repo, call):
        return True
    endings = (last for handler in handlers for last in _ending_of(handler))
    if runs_in_browser(repo, call.module) or any(isinstance(e, ir.Raise) or always_throws(repo, e) for e in endings):
        return False
    if call.function and call.function.decorators and all(map(_answers_500, handlers)):
        return False  # So does the framework that the decorators belong to.
    guard = guarding_try(call)
    is_its_purpose = guard is not None and len(guard.body.statements) == 1 and not call.is_new
    return is_its_purpose or contact_in(repo, call) is not None


def _ending_of(handler: ir.Catch) -> list[ir.Node]:
    """Its last statement, or the one after the `try` if it is empty."""
    block = handler.parent.parent if handler.parent else None
    following = [each for each in block.statements if each.start >= handler.end] if isinstance(block, ir.Block) else []
    return handler.body.statements[-1:] or following[:1]


def _answers_500(handler: ir.Catch) -> bool:
    return "INTERNAL_SERVER_ERROR" in handler.text or any(each.value == 500 for each in handler.find(ir.Literal))


def _only_rethrows(handler: ir.Catch) -> bool:
    return any(
        (isinstance(first, ir.Raise) and not first.find(ir.Call))
        or (isinstance(first, ir.Return) and dotted(first.value) == "Promise.reject()")
        for first in handler.body.statements[:1]
    )
