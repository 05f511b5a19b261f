from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, quoted, rule, version_of
from bughunt.api.sockets import Emit, emits, room_names


@rule(seam=Seam.SOCKETS, severity=Severity.HIGH, on=emits)
def await_after_choosing_room(emit: Emit, repo: Repo) -> Iterator[Finding]:
    """With Socket.IO 2, an emit waits for its data after it has chosen its room.

    Why it breaks: before version 3 `to(room)` stores the room on the shared namespace until the next `emit`. Another
    emit during the wait takes that room, and this one then goes to every client.

    Fires on: an `await` in the arguments of `io.to(room).emit(…)`, where the manifest asks for Socket.IO 1 or 2.

    Quiet on: later versions, and data that is awaited first.
    """
    waits = [wait for argument in emit.call.args for wait in argument.find(ir.Await)]
    version = version_of(repo, "socket.io", emit.call.module.path) if waits and emit.rooms else None
    if version and version < (3,) and not emit.call.is_python:
        yield Finding(
            waits[0],
            bug=f"{quoted(waits[0])} runs between choosing the room {quoted(emit.rooms[0])} and sending",
            trigger=f"another event is emitted during the wait: it takes the room, and "
            f"{quoted(emit.call.args[0])} goes to every client",
            remedy="await the data into a variable before calling `to`",
            subject=room_names(repo, emit.rooms[0])[0],
            related=[(emit.call, "the room is chosen here")],
        )
