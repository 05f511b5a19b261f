from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, dotted, ir, place_of, rule
from bughunt.api.processes import (
    Spawn,
    has_varying_arguments,
    is_awaited_by_user,
    is_child_program,
    is_tooling,
    served_by,
    spawns,
)
from bughunt.api.queries import is_in_full_sight

_DEADLINE = Pattern(r"timeout|time_limit|wait_for|deadline|kill|terminate")


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=spawns, is_unproven=True)
def subprocess_without_timeout(spawn: Spawn, repo: Repo) -> Iterator[Finding]:
    """A request or a worker waits for a child process with no time limit.

    Why it breaks: a child that hangs holds the request or the worker for ever, and stays running.

    Fires on: `subprocess.run`, `communicate`, `exec`, `execFile` and their like with no `timeout`, and a `spawn` whose
    end is awaited with no timer, in code that a route, a task or a worker reaches. It is low for an administrator's
    request, for a job that has a time limit of its own, and for one that dumps or loads a database.

    Quiet on: a program that ends at once, such as `kill` or `--version`; build scripts and start-up code; a child that
    is not waited for; a function that sets its own deadline or kills the child; a program that is itself a child.
    """
    function, child = spawn.call.function, spawn.child(repo)
    is_limited = not spawn.options.lacks("timeout", "signal", "cancelSignal")
    if not function or spawn.is_instant or spawn.model.role == "remote" or is_limited:
        return
    is_awaited = spawn.is_emitter and child.listeners("close", "exit") and "Promise" in function.statement.text
    waits = [call for call in child.calls("communicate", "wait") if not call.args[1:]]
    if not (spawn.waits or is_awaited or waits):
        return
    outermost = [each for each in spawn.call.ancestors() if isinstance(each, ir.Function)][-1]
    limiters = [dotted(call.callee) for call in outermost.find(ir.Call, deep=True)]
    has_deadline = any(map(_DEADLINE.search, [*limiters, *(each.text for each in (*outermost.decorators, *waits))]))
    if has_deadline or child.calls("kill", "terminate") or (not spawn.waits and child.escapes):
        return
    if is_tooling(spawn.call.module) or is_child_program(repo, spawn.call.module):
        return
    waiter = served_by(repo, spawn.call)
    is_proved = _hang_is_felt(spawn, outermost, repo, is_served=waiter is not None)
    if waiter or (is_proved and is_in_full_sight(repo, spawn.call)):
        yield Finding(
            spawn.call,
            bug=f"{spawn.label} is run with no timeout",
            trigger=f"{spawn.label} hangs: {waiter or place_of(spawn.call)} never finishes, "
            "and the child stays running",
            remedy=f"pass `timeout` to `{waits[0].name if waits else spawn.call.name}`, and handle its expiry"
            if spawn.model.get("timeout", True)
            else "use `subprocess.run` with a `timeout`",
            subject=spawn.label,
            severity=None if is_proved else Severity.LOW,
        )


def _hang_is_felt(spawn: Spawn, function: ir.Function, repo: Repo, *, is_served: bool) -> bool:
    can_hang = (is_served and spawn.kind != "bulk") or (spawn.is_open_ended and has_varying_arguments(repo, spawn))
    return is_awaited_by_user(repo, spawn.call) or (can_hang and not function.decorators)
