from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    callee_of,
    conditions_at,
    depends_on_site,
    dotted,
    ir,
    resolve,
    rule,
    string_of,
)
from bughunt.api.processes import Spawn, handler_of, is_tooling, spawns_and_threads, streams_of
from bughunt.api.queries import is_in_full_sight

_REPLIES = ("data", "message", "line")
_SETTLES = Pattern(
    r"resolve|reject|callback|\bcb\b|pending|settle|fail|\bdone\b|finish|waiting|abort|throw|next|\bexit\b|fatal"
)


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=spawns_and_threads)
def pending_call_never_settled(spawn: Spawn, repo: Repo) -> Iterator[Finding]:
    """A caller waits for a child's reply, and is not told when the child dies.

    Why it breaks: only the reply settles the promise, so a crash before the reply leaves its caller waiting for ever.

    Fires on: a promise or stored callback that the output of a child or a worker thread settles, where no `exit` or
    `close` listener settles it and no timer does; a `close` listener that resolves on success and does nothing
    otherwise. For a thread it is low unless the code is in full sight.

    Quiet on: a listener for the child's end or a thread's `error` that rejects or calls back, and a call with its own
    timeout.
    """
    child, is_thread = spawn.child(repo), spawn.model.role == "thread"
    timers = [each for each in spawn.region.find(ir.Call, deep=True) if each.name in ("setTimeout", "race")]
    if (
        not (spawn.is_emitter or is_thread)
        or child.escapes
        or "Promise" not in spawn.region.statement.text
        or is_tooling(spawn.call.module)
    ):
        return
    if any(each.name == "race" or _settles(each.args[0], spawn, repo) for each in timers if each.args):
        return
    stdout = streams_of(repo, child, "stdout")
    ends = [*child.listeners("exit", "close", "disconnect"), *stdout.listeners("end", "close")]
    ends += child.listeners("error") if is_thread else ()
    ends += [each for each in spawn.region.find(ir.Call, deep=True) if string_of(each.argument(0)) == "close"]
    replies = [call for call in spawn.region.find(ir.Call, deep=True) if string_of(call.argument(0)) in _REPLIES]
    handlers = [(each, handler_of(repo, each)) for each in ends]
    if any(handler is None for _, handler in handlers):
        return
    settling = [(each, handler) for each, handler in handlers if handler and _settles(handler, spawn, repo)]
    place = next((each for each, handler in settling if _only_on_success(handler)), None)
    if not settling and any(_settles(each.args[-1], spawn, repo) for each in replies):
        place = ends[0] if ends else spawn.call
    if place:
        yield Finding(
            place,
            bug=f"nothing settles the waiting call when {spawn.label} dies",
            trigger=f"{spawn.label} {'exits' if is_thread else 'crashes'} before it replies: "
            "the caller's promise stays pending for ever",
            remedy=f"on {'`error` and `exit`' if is_thread else '`close`'}, reject every call that is still waiting",
            subject=spawn.label,
            severity=Severity.LOW if is_thread and not is_in_full_sight(repo, spawn.call) else None,
        )


def _settles(action: ir.Node, spawn: Spawn, repo: Repo, depth: int = 2) -> bool:
    function = resolve(repo, action)
    if not isinstance(function, ir.Function):
        return bool(_SETTLES.search(dotted(action)))
    # A restart only sets up the listeners of the next child.
    calls = function.find(ir.Call, deep=function is not spawn.call.function)
    if any(_SETTLES.search(dotted(call.callee)) and call.name not in ("clear", "delete") for call in calls):
        return True
    return depth > 0 and any(
        _settles(callee, spawn, repo, depth - 1) for call in calls if (callee := callee_of(repo, call))
    )


def _only_on_success(handler: ir.Function) -> bool:
    calls = [call for call in handler.find(ir.Call, deep=True) if "log" not in dotted(call.callee).lower()]
    settlers = [call for call in calls if _SETTLES.search(dotted(call.callee))]
    if len(settlers) != 1 or settlers[0].name != "resolve" or handler.find(ir.Raise) or not handler.params:
        return False
    return any(depends_on_site(test, handler.params[0]) for test, _ in conditions_at(settlers[0]))
