from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    callers_of,
    can_follow,
    dotted,
    ir,
    place_of,
    quoted,
    rule,
    words,
)
from bughunt.api.asynchrony import Dropped, async_callee, dropped_calls, runs_in_browser
from bughunt.api.failures import can_reject, guarding_try, is_best_effort, is_script, survives_rejections
from bughunt.api.queries import query_of
from bughunt.api.routes import is_check

_STARTS = (("start",), ("run",), ("launch",), ("scan",), ("schedule",), ("notify",))
_FOREVER = ("while(true)", "for(;;)")
_ANNOUNCEMENTS = (("fire",), ("emit",), ("announce",), ("log",), ("track",), ("capture",))


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=dropped_calls)
def unawaited_call(dropped: Dropped, repo: Repo) -> Iterator[Finding]:
    """A promise or coroutine is made and dropped.

    Why it breaks: a coroutine or a lazy query that nobody awaits never runs, which is high. A promise does run, but
    the code after it does not wait, no `catch` sees its failure, and an unhandled rejection ends a Node process.

    Fires on: an async call used as a statement or kept in a variable that nothing reads, and `void call()` inside a
    `try` that then cannot catch it. It is low for what looks like background work: a callee named `start…` or `run…`,
    one with a `catch` of its own, an endless loop, or one that none of its many callers waits for.

    Quiet on: a promise with a `.catch`; a callee that handles all its own errors; `void` outside a `try`; a script's
    top-level call; background work in a project that handles `unhandledRejection`; front-end code,
    unless a `try` is plainly meant for the call, which is low.
    """
    call = dropped.call
    if isinstance(call.parent, ir.Block) and is_check(repo, call):
        return  # The auth seam reports it, as critical.
    callee, place, guard = f"`{dotted(call.callee)}`", place_of(call), guarding_try(call)
    severity = Severity.HIGH if dropped.never_runs else None
    if dropped.never_runs:
        trigger = f"any run of {place} that reaches it: {quoted(call)} never starts"
    elif dropped.is_pause:
        trigger = f"any run of {place} that reaches it: the next line runs with no pause"
    elif not (call.is_python or can_reject(repo, call)):
        return
    elif guard:
        trigger = f"{quoted(call)} fails: the handler in {place} never sees it, and the error goes unhandled"
    elif _is_left_running_on_purpose(repo, call):
        return
    else:
        trigger = f"{quoted(call)} is slow or fails: {place} has already moved on, and the error goes unhandled"
        severity = Severity.LOW if _looks_like_background_work(repo, call) else None
    if not (dropped.never_runs or dropped.is_pause) and runs_in_browser(repo, call.module):
        severity = Severity.LOW
    can_await = call.function is None or call.function.is_async
    is_chain = call.name in ("then", "finally")
    yield Finding(
        call,
        bug=f"{callee} is neither awaited nor given a `catch`" if is_chain else f"{callee} is async and is not awaited",
        trigger=trigger,
        remedy=f"await {callee}" + ("" if can_await else f" and make {place} async"),
        subject=call.name,
        related=[(guard.handlers[0], "is bypassed")] if isinstance(guard, ir.Try) and not dropped.never_runs else [],
        severity=severity,
    )


def _looks_like_background_work(repo: Repo, call: ir.Call) -> bool:
    """By its name, by a handler of its own, or because none of its several callers waits for it."""
    callee = None if call.is_python else async_callee(repo, call)
    if callee is None or call.enclosing(ir.Try, across_functions=True) or _is_needed_later(call):
        return False
    if any(_is_endless(each) for each in callee.body.statements):
        return True
    own = (each for each in callee.find(ir.Try) if each.handlers and each.body.find(ir.Await))
    is_notice = not {"notification", "notifications", "webhooks"}.isdisjoint(words(call.name))
    if is_notice or words(call.name)[:1] in _STARTS or any(not each.handlers[0].find(ir.Raise) for each in own):
        return True
    callers = callers_of(repo, callee) or []
    return len(callers) > 2 and all(isinstance(each.parent, ir.Block) for each in callers)


def _is_endless(statement: ir.Node) -> bool:
    is_forever = isinstance(statement, ir.Loop) and "".join(statement.text[:20].split()).startswith(_FOREVER)
    return is_forever and not statement.find(ir.Return) and all(j.text[0] != "b" for j in statement.find(ir.Jump))


def _is_needed_later(call: ir.Call) -> bool:
    """Whether the function goes on to wait for other work on something that it handed to the call."""
    handed = {each.id for each in call.args if isinstance(each, ir.Name)}
    later = (wait for wait in call.scope.find(ir.Await) if call.end <= wait.start and can_follow(call, wait))
    return any(name.id in handed for wait in later for name in wait.find(ir.Name))


def _is_left_running_on_purpose(repo: Repo, call: ir.Call) -> bool:
    function = call.function
    if function is None or is_script(call.module) or words(call.name)[:1] in _ANNOUNCEMENTS:
        return True
    is_background = not function.is_async or is_best_effort(call)
    return is_background and query_of(repo, call) is None and survives_rejections(repo)
