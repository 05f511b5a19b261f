from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, always_exits, dotted, ir, is_discarded, quoted, resolve, rule
from bughunt.api.processes import spawn_of, streams_of
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sockets import Connection, connections, handle_of

_STARTS_TASK = ("create_task", "ensure_future", "start_background_task")


@rule(seam=Seam.SOCKETS, severity=Severity.MEDIUM, on=connections)
def work_outlives_connection(connection: Connection, repo: Repo) -> Iterator[Finding]:
    """A timer, child process or subscription is started for a connection, and not stopped when it closes.

    Why it breaks: every client that comes and goes leaves one behind, until the server runs out of them.

    Fires on: `setInterval`, a child whose output is streamed to the socket, a subscriber made for the connection, and a
    Python handler's background task or group, when nothing ever stops it. A membership of a group expires in time, and
    is low unless the code is in full sight.

    Quiet on: one that is cleared, killed, cancelled or left anywhere, or is handed to other code.
    """
    for call in connection.handler.find(ir.Call, deep=True):
        if (
            leak := _in_consumer(call) or _endless_task(call, repo)
            if call.is_python
            else _in_node(call, connection, repo)
        ):
            what, stop = leak
            yield Finding(
                call,
                bug=f"{what} is started for each connection, and never stopped",
                trigger=f"a client connects and leaves: {what} stays, one more for each visit",
                remedy=f"call `{stop}` when the socket closes",
                subject=what,
                severity=Severity.LOW if stop == "group_discard" and not is_in_full_sight(repo, call) else None,
            )


def _in_node(call: ir.Call, connection: Connection, repo: Repo) -> tuple[str, str] | None:
    if call.name == "setInterval":
        is_cleared = "clearInterval" in connection.handler.text or (
            not is_discarded(call) and handle_of(repo, call).escapes
        )
        return None if is_cleared else ("a `setInterval` timer", "clearInterval")
    if (spawn := spawn_of(repo, call)) and spawn.model.role == "start":
        child = spawn.child(repo)
        feeds = [*streams_of(repo, child, "stdout").listeners("data"), *child.calls("onData")]
        is_streamed = any(inner.name in ("send", "emit") for each in feeds for inner in each.find(ir.Call, deep=True))
        is_stopped = child.escapes or child.calls("kill", "destroy") or child.parts("pid")
        return (
            (f"the child {spawn.label}", "kill()")
            if is_streamed and not is_stopped and spawn.options.lacks("signal", "timeout")
            else None
        )
    if call.name in ("duplicate", "createClient", "Redis"):
        client = handle_of(repo, call)
        if client.calls("subscribe", "psubscribe", "pSubscribe") and not (
            client.escapes or client.calls("quit", "disconnect", "end", "close", "destroy")
        ):
            return "a subscriber's connection", "quit()"
    return None


def _in_consumer(call: ir.Call) -> tuple[str, str] | None:
    owner = call.enclosing(ir.Class, across_functions=True)
    names = {each.name for each in owner.find(ir.Member, deep=True)} if owner else set()
    if (
        "group_add" in dotted(call.callee) + dotted(call.argument(0))
        and "group_discard" not in names
        and not isinstance(call.parent, ir.Call)
    ):
        return "a group membership", "group_discard"
    return None


def _endless_task(call: ir.Call, repo: Repo) -> tuple[str, str] | None:
    """One that is started under a test is taken for the single task that all connections share."""
    if call.name not in _STARTS_TASK or not call.args or call.enclosing(ir.If) or call.module.holds(b"cancel"):
        return None
    work = call.args[0]
    task = resolve(repo, work.callee if isinstance(work, ir.Call) else work)
    loops = task.find(ir.Loop) if isinstance(task, ir.Function) else ()
    is_endless = any(always_exits(loop) and not loop.find(ir.Return) and not loop.find(ir.Raise) for loop in loops)
    return (f"the task {quoted(work)}", "cancel()") if is_endless else None
