from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, place_of, rule
from bughunt.api.processes import Spawn, is_tooling, spawns


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=spawns, is_unproven=True)
def spawn_without_error_listener(spawn: Spawn, repo: Repo) -> Iterator[Finding]:
    """A spawned child has no `error` listener.

    Why it breaks: when the program cannot start, Node raises `error` on the child later, outside any `try`. With no
    listener the host process dies, and `exit` never fires.

    Fires on: a `spawn` whose child is given no `error` listener anywhere that it goes.

    Quiet on: a child that is returned or handed to a library, `fork` and shells, whose program is always there, and
    build scripts.
    """
    if not spawn.is_emitter or spawn.call.name == "fork" or spawn.is_on("shell") or is_tooling(spawn.call.module):
        return
    child = spawn.child(repo)
    is_always_there = spawn.label in ("`process.execPath`", "`sh`", "`bash`", "`/bin/sh`", "`/bin/bash`")
    if child.escapes or child.listeners("error") or (is_always_there and spawn.options.lacks("cwd")):
        return
    yield Finding(
        spawn.call,
        bug=f"the child that runs {spawn.label} has no `error` listener",
        trigger=f"{spawn.label} is missing or cannot start: the unhandled `error` event ends the host process",
        remedy=f'add `.on("error", …)` to the child, and fail the work of {place_of(spawn.call)} there',
        subject=spawn.label,
    )
