from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, quoted, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sockets import LostJoin, lost_joins


@rule(seam=Seam.SOCKETS, severity=Severity.MEDIUM, on=lost_joins)
def join_lost_on_reconnect(lost: LostJoin, repo: Repo) -> Iterator[Finding]:
    """A client asks to join a room once, and not again after it reconnects.

    Why it breaks: a reconnect makes a new socket on the server, in no rooms. The page looks connected and gets no
    more updates.

    Fires on: a joining event that is sent while the page or effect is set up, or from `once("connect")`, and that no
    `connect` listener sends again; any joining event in a client with no such listener. Also a subscription on a plain
    WebSocket that is reopened with nothing done on `open`, which is low unless the code is in full sight.

    Quiet on: an emit in a socket listener or in a function that one calls, code that depends on a connected flag,
    a socket that a timer closes, and connection state recovery.
    """
    place = f"an `open` listener in `{lost.redial.name}`" if lost.redial else 'a listener added with `on("connect", …)`'
    yield Finding(
        lost.call,
        bug=f"`{lost.event}` is sent once, and not again after a reconnect",
        trigger="the network drops or the server restarts: the new socket is not in "
        + (quoted(lost.join.room) if lost.join else f"the room of `{lost.event}`")
        + ", and updates stop",
        remedy=f"send `{lost.event}` from {place}",
        subject=lost.event,
        related=[(lost.join.call, "joins the room")] if lost.join else (),
        severity=Severity.LOW if lost.redial and not is_in_full_sight(repo, lost.call) else None,
    )
