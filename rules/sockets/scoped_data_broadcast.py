from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    dotted,
    inputs_of,
    ir,
    place_of,
    quoted,
    rule,
    symbol_of,
    words,
)
from bughunt.api.sockets import CLIENT, SERVER, Emit, emits, emits_of, joined_rooms, room_names, side_of

_PRESENCE = Pattern(r"online|offline|join|left|leave|connect|typing|presence|count|refresh|reload")
_PRIVATE = frozenset({"private", "dm", "direct", "whisper"})
_SECRET = Pattern(r"token|password|secret|api_?key")


@rule(seam=Seam.SOCKETS, severity=Severity.HIGH, on=emits)
def scoped_data_broadcast(emit: Emit, repo: Repo) -> Iterator[Finding]:
    """Data that belongs to one user, team or room is sent to every client.

    Why it breaks: each connected client receives it, whatever the page then chooses to show.

    Fires on: an emit with no room when the same event goes to a room elsewhere, when its data is tied to an id by
    which the project names its rooms, when it is named private or for a room, or
    when it holds a token or password.

    Quiet on: presence events, constant payloads, an emit to one socket, and a function named for broadcasting.
    """
    values = [node for each in emit.payload for kind in (ir.Name, ir.Member) for node in each.find(kind)]
    if not emit.is_broadcast or not values or not emit.event or _PRESENCE.search(emit.event):
        return
    if side_of(repo, emit.call.module) == CLIENT or {"broadcast", "all"} & {*words(symbol_of(emit.call))}:
        return
    spelled = [dotted(each) for each in values] + [each.target.text for v in emit.payload for each in inputs_of(v)]
    spelled += [param.name for param in emit.call.function.params] if emit.call.function else []
    mentioned = " ".join(f" {' '.join(words(each))} " for each in [*spelled, *(each.text for each in emit.payload)])
    rooms = {words(name)[0]: call for name, call in (joined_rooms(repo) or {}).items() if "?" in name and words(name)}
    owners = [noun for noun in rooms if f" {noun} id " in mentioned or noun in words(emit.event)]
    siblings = [
        each for each in emits_of(repo, emit.event, SERVER) if any(_is_scoped(room, repo) for room in each.rooms)
    ]
    secrets = [each for each in values if _SECRET.search(dotted(each).rpartition(".")[2])]
    related: list[tuple[ir.Node, str]]
    if siblings:
        evidence, related = (
            f"elsewhere it goes to {quoted(siblings[0].rooms[0])}",
            [(siblings[0].call, "sent to a room")],
        )
    elif owners:
        evidence, related = f"it belongs to one {owners[0]}", [(rooms[owners[0]], f"the {owners[0]}'s room")]
    elif (" room " in mentioned and joined_rooms(repo)) or not _PRIVATE.isdisjoint(words(emit.event)):
        evidence, related = "it is meant for one room or person", []
    elif secrets:
        evidence, related = f"it holds {quoted(secrets[0])}", []
    else:
        return
    yield Finding(
        emit.call,
        bug=f"`{emit.event}` is sent to every client, though {evidence}",
        trigger=f"anyone else is connected when {place_of(emit.call)} runs: they receive {quoted(emit.payload[0])}",
        remedy=f"send `{emit.event}` only to the room of whoever owns {quoted(emit.payload[0])}",
        subject=emit.event,
        related=related,
    )


def _is_scoped(room: ir.Node, repo: Repo) -> bool:
    """A reply to one socket says nothing about who may see the event."""
    return not room.text.endswith(("sid", "socket.id", "socketId")) and "?" in "".join(room_names(repo, room))
