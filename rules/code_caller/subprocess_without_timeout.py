from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, dotted, ir, rule
from bughunt.api.processes import Spawn, is_child_program, served_by, spawns

_DEADLINE = Pattern(r"timeout|time_limit|wait_for|deadline|kill|terminate")


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=spawns)
def subprocess_without_timeout(spawn: Spawn, repo: Repo) -> Iterator[Finding]:
    """A request or a worker waits for a child process with no time limit.

    Why it breaks: a child that hangs holds the request or the worker for ever, and stays running.

    Fires on: `subprocess.run`, `communicate`, `exec`, `execFile` and their like with no `timeout`, and a `spawn`
    whose end is awaited with no timer, in code that a route, a task or a worker reaches.

    Quiet on: a probe such as `--version`,
    build scripts and start-up code, a child that is not waited for, and a function that sets its own
    deadline or kills the child, and a program that is itself a child, whose host sets the limit.
    """
    function, child = spawn.call.function, spawn.child(repo)
    if (
        function is None
        or spawn.is_probe
        or spawn.model.role == "remote"
        or not spawn.options.lacks("timeout", "signal")
    ):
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
    if not is_child_program(repo, spawn.call.module) and (waiter := served_by(repo, spawn.call)):
        has_option = spawn.model.get("timeout", True)
        yield Finding(
            spawn.call,
            bug=f"{spawn.label} is run with no timeout",
            trigger=f"{spawn.label} hangs: {waiter} never finishes, and the child stays running",
            remedy=f"pass `timeout` to `{waits[0].name if waits else spawn.call.name}`, and handle its expiry"
            if has_option
            else "use `subprocess.run` with a `timeout`",
            subject=spawn.label,
        )
