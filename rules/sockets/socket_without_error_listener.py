from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, rule
from bughunt.api.processes import is_tooling
from bughunt.api.sockets import Connection, connections, handle_of

_KEEPS_ONLY = frozenset({"add", "set", "push", "delete", "indexOf", "has", "get"})


@rule(seam=Seam.SOCKETS, severity=Severity.MEDIUM, on=connections)
def socket_without_error_listener(connection: Connection, repo: Repo) -> Iterator[Finding]:
    """A client's `ws` socket is given no `error` listener.

    Why it breaks: `ws` raises `error` on the socket for a malformed frame. With no listener Node throws it, so any
    client can end the server.

    Fires on: a `connection` or `handleUpgrade` callback in which the socket never gets the listener.

    Quiet on: Socket.IO, which handles these errors itself, a socket that is passed on to a `connection` handler, and
    a developer's script.
    """
    if not connection.is_raw or connection.socket is None or is_tooling(connection.node.module):
        return
    socket = handle_of(repo, connection.socket.target)
    takers = [each.parent.name if isinstance(each.parent, ir.Call) else "" for each in socket.escapes]
    is_upgrade = isinstance(connection.node, ir.Call) and connection.node.name == "handleUpgrade"
    is_passed_on = bool({"emit", ""} & {*takers}) if is_upgrade else not _KEEPS_ONLY.issuperset(takers)
    if not (is_passed_on or socket.listeners("error") or socket.parts("onerror")):
        name = connection.socket.name
        yield Finding(
            connection.socket,
            bug=f"the client's socket `{name}` has no `error` listener",
            trigger=f"a client sends a malformed frame: the unhandled `error` event on `{name}` ends the process",
            remedy=f'add `{name}.on("error", …)` before anything else',
            subject="error",
        )
