from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, quoted, rule, words
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sockets import (
    BARE_ID,
    UNKNOWN,
    Emit,
    can_match,
    connections,
    emits,
    handle_of,
    joined_rooms,
    may_be_joined,
    room_names,
)

_OF_SOCKETS = ("socket", "client", "connection", "peer", "session", "player", "room")


@rule(seam=Seam.SOCKETS, severity=Severity.HIGH, on=emits)
def room_never_joined(emit: Emit, repo: Repo) -> Iterator[Finding]:
    """An event is sent to a room that nobody joins.

    Why it breaks: sending to an empty room is not an error, so the update is silently lost.

    Fires on: a room or Channels group whose name fits no join anywhere in the repository, such as `team:7` against
    `team-7`. So does a bare `teamId`. Changing either side is caught. In a grown project, it is low unless a joined
    room has the same words.

    Quiet on: a socket's own id, any name or join that is computed, and a repository with no joins at all, unless
    the file accepts the connections itself.
    """
    for room in emit.rooms:
        yield from _without_prefix(repo, emit, room)
        for name in (each for each in room_names(repo, room) if each not in (BARE_ID, UNKNOWN)):
            joined = joined_rooms(repo)
            if (
                joined is None
                or not (joined or _joins_nothing(repo, emit))
                or any(can_match(name, each) for each in joined)
                or may_be_joined(repo, name)
            ):
                continue
            nearest = sorted(joined, key=lambda each: words(each)[:1] != words(name)[:1])[:3]
            known = "only in " + ", ".join(f"`{each}`" for each in nearest) if nearest else "in no room"
            is_misspelt = any(words(each) == words(name) for each in joined)
            yield Finding(
                room,
                bug=f"nothing joins a room named `{name}`",
                trigger=f"{place_of(emit.call)} sends "
                f"{quoted(emit.call.args[-1] if emit.is_group else emit.call.args[0])}: "
                f"clients are {known}, so none gets it",
                remedy="build the room's name with one function for both joining and sending",
                subject=name,
                related=[(joined[each], f"joins `{each}`") for each in nearest[:1]],
                severity=None if is_misspelt or is_in_full_sight(repo, room) else Severity.LOW,
            )


def _without_prefix(repo: Repo, emit: Emit, room: ir.Node) -> Iterator[Finding]:
    """`to(boardId)`, where clients join `board:7` and no room is named by an id alone."""
    kind = words(dotted(room))[-2:-1] if room_names(repo, room) == [BARE_ID] else ()
    joined = joined_rooms(repo) if kind and kind[0] not in _OF_SOCKETS else None
    if not joined or BARE_ID in joined or UNKNOWN in joined:
        return
    for name in [each for each in joined if words(each.removesuffix("?")) == kind and each.endswith("?")][:1]:
        yield Finding(
            room,
            bug=f"nothing joins a room named by {quoted(room)} alone",
            trigger=f"{place_of(emit.call)} sends its event: clients are in `{name}`, so none gets it",
            remedy="build the room's name with one function for both joining and sending",
            subject=dotted(room),
            related=[(joined[name], f"joins `{name}`")],
            severity=None if is_in_full_sight(repo, room) else Severity.LOW,
        )


def _joins_nothing(repo: Repo, emit: Emit) -> bool:
    """The file accepts the connections, keeps each socket to itself, and has no join and no middleware."""
    module = emit.call.module
    sockets = [each.socket for each in connections(repo, module) if each.socket]
    is_kept = bool(sockets) and not any(handle_of(repo, each.target).escapes for each in sockets)
    return is_kept and not any(
        "join" in words(call.name) or call.name == "use" for call in module.find(ir.Call, deep=True)
    )
