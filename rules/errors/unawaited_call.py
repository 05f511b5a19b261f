from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, quoted, rule, words
from bughunt.api.asynchrony import (
    Dropped,
    dropped_calls,
    is_a_slip,
)
from bughunt.api.failures import (
    can_reject,
    guarding_try,
    is_best_effort,
    is_script,
    survives_rejections,
)
from bughunt.api.queries import query_of
from bughunt.api.routes import is_check

_ANNOUNCEMENTS = (("fire",), ("emit",), ("announce",), ("log",), ("track",), ("capture",))


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=dropped_calls)
def unawaited_call(dropped: Dropped, repo: Repo) -> Iterator[Finding]:
    """A promise or coroutine is made and dropped.

    Why it breaks: a coroutine or a lazy query that nobody awaits never runs, which is high. A promise does run, but
    the code after it does not wait, no `catch` sees its failure, and an unhandled rejection ends a Node process.

    Fires on: an async call used as a statement or kept in a variable that nothing reads, a Koa or Hono middleware's
    `next()`, and `void` before a lazy query or inside a `try` that then cannot catch it. In a grown project a promise
    is medium when the change took its `await` away, unless it is a message or an extra; when it is a check that throws,
    a wait, or a step of a migration, works on a transaction's handle, or is left out of the `Promise.all` around it; or
    when it can fail in a database, on the network or on the disk, and it is itself a database write, later steps need
    it, it is the first call of a `try` that awaits nothing, it leaves a promise pending, or it ends the process from a
    timer. The rest is low, as is what a name or a comment marks as background work, a script's work that never starts,
    a migration's `down`, a read that nothing uses, a rollback in a handler that raises again, and a Python call that is
    taken for async only because it is awaited elsewhere. So is a refresh that `setInterval` repeats, a counter of
    events, and a chain with no `catch` at start-up.

    Quiet on: a promise with a `.catch`; a callee that handles all its own errors; a running promise under `void`
    outside a `try`; a script's top-level call; background work in a project that handles `unhandledRejection`;
    front-end code, unless a `try` is plainly meant for the call, which is low; a call that is handed a promise's
    `resolve` and `reject`; a chain that commits its own transaction.
    """
    call = dropped.call
    if isinstance(call.parent, ir.Block) and is_check(repo, call):
        return  # The auth seam reports it, as critical.
    callee, place, guard = f"`{dotted(call.callee)}`", place_of(call), guarding_try(call)
    if dropped.never_runs:
        trigger = f"any run of {place} that reaches it: {quoted(call)} never starts"
    elif dropped.is_pause or dropped.is_a_gate:
        trigger = f"any run of {place} that reaches it: the next line runs with no pause"
    elif dropped.outlives_transaction(repo):
        trigger = f"any run of {place} that reaches it: the transaction can end before {quoted(call)} has run"
    elif not (call.is_python or can_reject(repo, call)):
        return
    elif guard:
        trigger = f"{quoted(call)} fails: the `try` in {place} never sees it, and the error goes unhandled"
    elif _is_left_running_on_purpose(repo, call):
        return
    else:
        trigger = f"{quoted(call)} is slow or fails: {place} has already moved on, and the error goes unhandled"
    can_await = call.function is None or call.function.is_async
    is_chain = call.name in ("then", "finally")
    yield Finding(
        call,
        bug=f"{callee} is neither awaited nor given a `catch`" if is_chain else f"{callee} is async and is not awaited",
        trigger=trigger,
        remedy=f"await {callee}" + ("" if can_await else f" and make {place} async"),
        subject=call.name,
        related=[(guard.handlers[0], "is bypassed")] if isinstance(guard, ir.Try) and not dropped.never_runs else [],
        severity=Severity.LOW if not is_a_slip(repo, dropped) else Severity.HIGH if dropped.never_runs else None,
    )


def _is_left_running_on_purpose(repo: Repo, call: ir.Call) -> bool:
    function = call.function
    if function is None or is_script(call.module) or words(call.name)[:1] in _ANNOUNCEMENTS:
        return True
    is_background = not function.is_async or is_best_effort(call)
    return is_background and query_of(repo, call) is None and survives_rejections(repo, call.module)
