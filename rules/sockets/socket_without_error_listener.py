from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, origin_of, rule, variable_of
from bughunt.api.failures import survives_exceptions
from bughunt.api.processes import is_tooling
from bughunt.api.sockets import Connection, connections, handle_of

_KEEPS_ONLY = frozenset({"add", "set", "push", "delete", "indexOf", "has", "get"})


@rule(seam=Seam.SOCKETS, severity=Severity.MEDIUM, on=connections, is_unproven=True)
def socket_without_error_listener(connection: Connection, repo: Repo) -> Iterator[Finding]:
    """A client's `ws` socket is given no `error` listener.

    Why it breaks: `ws` raises `error` on the socket for a malformed frame. With no listener Node throws it, so any
    client can end the server.

    Fires on: a `connection` or `handleUpgrade` callback in which the socket never gets the listener. It is low in a
    project that carries on after an uncaught exception.

    Quiet on: a socket that is wrapped in an object; a server that is handed to a library; Socket.IO, which handles
    these errors itself, a socket that is passed on to a `connection` handler, and a developer's script.
    """
    if not connection.is_raw or connection.socket is None or is_tooling(connection.node.module):
        return
    socket = handle_of(repo, connection.socket.target)
    takers = [each.parent.name if isinstance(each.parent, ir.Call) else "" for each in socket.escapes]
    is_upgrade = isinstance(connection.node, ir.Call) and connection.node.name == "handleUpgrade"
    is_passed_on = bool({"emit", ""} & {*takers}) if is_upgrade else not _KEEPS_ONLY.issuperset(takers)
    is_passed_on = is_passed_on or any(map(_builds_wrapper, socket.escapes)) or _is_shared(connection, repo)
    if not (is_passed_on or socket.listeners("error") or socket.parts("onerror")):
        name = connection.socket.name
        yield Finding(
            connection.socket,
            bug=f"the client's socket `{name}` has no `error` listener",
            trigger=f"a client sends a malformed frame: the unhandled `error` event on `{name}` ends the process",
            remedy=f'add `{name}.on("error", …)` before anything else',
            subject="error",
            severity=Severity.LOW if survives_exceptions(repo, connection.node.module) else None,
        )


def _builds_wrapper(use: ir.Node) -> bool:
    return isinstance(use.parent, ir.Call) and use.parent.is_new


def _is_shared(connection: Connection, repo: Repo) -> bool:
    """Whether the server is handed to a library, which then gets each socket too."""
    server = (
        variable_of(connection.node.receiver)
        if isinstance(connection.node, ir.Call) and connection.node.receiver
        else None
    )
    uses = (use for use in server.uses if not isinstance(use.parent, ir.Member)) if server else ()
    return any((call := use.enclosing(ir.Call)) and origin_of(repo, call.callee) for use in uses)
