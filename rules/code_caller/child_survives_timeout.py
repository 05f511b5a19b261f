from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, always_before, callee_of, ir, place_of, resolve, rule
from bughunt.api.outside import waiter_of
from bughunt.api.processes import Handle, Spawn, spawns
from bughunt.api.queries import is_in_full_sight

_STOPS = Pattern(r"kill|terminate|send_signal|abort|stop|restart|clean_?up|destroy|shut_?down|dispose")
_GIVES_UP = Pattern(r"reject|resolve\(.*timed?[_ ]?out")


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=spawns)
def child_survives_timeout(spawn: Spawn, repo: Repo) -> Iterator[Finding]:
    """The host gives up on a child after a timeout, but leaves it running.

    Why it breaks: neither a rejected promise nor the timeout of `communicate`, `wait`, `wait_for` or `asyncio.timeout`
    stops the child. Each timeout strands a process, and a reused child's late reply answers the next call.

    Fires on: a timer that rejects or reports a timeout, or a wait with a timeout, where nothing then kills the child.
    In a grown project it is low, unless a request or a job reaches a Python wait whose handler takes the timeout.

    Quiet on: `subprocess.run` and the `timeout` and `signal` options, which kill it themselves.
    """
    child = spawn.child(repo)
    if spawn.model.role != "start" or not spawn.options.lacks("timeout", "signal") or child.escapes:
        return
    for expiry, aftermath in _expiries(spawn, child, repo):
        calls = [call for part in aftermath for call in part.find(ir.Call, deep=True)]
        calls += [inner for call in calls if (callee := callee_of(repo, call)) for inner in callee.find(ir.Call)]
        if not any(_STOPS.search(call.name) for call in calls):
            is_caught = expiry.is_python and any("Timeout" in part.text for part in aftermath)
            is_sure = (is_caught and waiter_of(repo, expiry) is not None) or is_in_full_sight(repo, expiry)
            yield Finding(
                expiry,
                bug=f"the timeout does not kill {spawn.label}",
                trigger=f"{spawn.label} runs past the limit: {place_of(expiry)} gives up, and the child keeps running",
                remedy="call `kill()` on the child when the time is up" + ", then wait for it" * expiry.is_python,
                subject=spawn.label,
                severity=None if is_sure else Severity.LOW,
            )


def _rejects(action: ir.Function) -> bool:
    """Whether it calls the second parameter of the `new Promise` around it, whatever that is named."""
    executors = (each for each in action.ancestors() if isinstance(each, ir.Function))
    names = [p.name for each in executors if getattr(each.parent, "name", "") == "Promise" for p in each.params[1:2]]
    return any(call.name in names for call in action.find(ir.Call))


def _expiries(spawn: Spawn, child: Handle, repo: Repo) -> Iterator[tuple[ir.Node, list[ir.Node]]]:
    """Each timeout, with the code that runs when it expires."""
    for wait in child.calls("communicate", "wait"):
        limits = (each.value for each in wait.ancestors() if isinstance(each, ir.With) and each.is_async)
        is_wrapped = (isinstance(wait.parent, ir.Call) and wait.parent.name == "wait_for") or any(
            isinstance(each, ir.Call) and each.name in ("timeout", "timeout_at") for each in limits
        )
        is_stopping = any(always_before(stop, wait) for stop in child.calls("kill", "terminate"))
        if (is_wrapped or wait.argument(None, "timeout")) and not is_stopping:
            yield wait, [part for part in wait.scope.find(ir.Try) if part.body.contains(wait)]
    for timer in spawn.region.find(ir.Call, deep=True) if spawn.is_emitter else ():
        action = resolve(repo, timer.args[0]) if timer.name == "setTimeout" and timer.args else None
        if isinstance(action, ir.Function) and (_GIVES_UP.search(action.text) or _rejects(action)):
            attempts = [each for each in spawn.region.find(ir.Try, deep=True) if each.final or each.handlers]
            chained = [each for each in spawn.region.find(ir.Call, deep=True) if each.name in ("finally", "catch")]
            later = [part for each in attempts for part in (each.final, *each.handlers) if part]
            yield timer, [action, *later, *(argument for each in chained for argument in each.args)]
