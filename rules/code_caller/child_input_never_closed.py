from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, place_of, quoted, rule
from bughunt.api.processes import Spawn, reads_to_the_end, script_of, spawns, streams_of


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=spawns)
def child_input_never_closed(spawn: Spawn, repo: Repo) -> Iterator[Finding]:
    """The host never closes the input of a child that reads it to the end.

    Why it breaks: the child waits for the end of its input and the host waits for the reply, so both hang.

    Fires on: a host that writes to the child's `stdin` and never ends it, when the child uses `sys.stdin.read()`,
    `json.load(sys.stdin)` or an `end` listener.

    Quiet on: a child that reads line by line, and `communicate`, which closes the input.
    """
    child = spawn.child(repo)
    stdin = streams_of(repo, child, "stdin")
    writes = stdin.calls("write")
    if not writes or child.escapes or stdin.escapes or child.calls("communicate"):
        return
    script = None if stdin.calls("end", "close", "destroy", "write_eof") else script_of(repo, spawn)
    if script and (read := reads_to_the_end(script)):
        yield Finding(
            writes[-1],
            bug=f"the child's input is never closed, but `{script.path}` reads it to the end",
            trigger=f"any call of {place_of(spawn.call)}: {quoted(read)} never returns, and both sides wait for ever",
            remedy=f"call `stdin.{'close' if spawn.call.is_python else 'end'}()` after the last write",
            subject=script.path,
            related=[(read, "waits for the end of input")],
        )
