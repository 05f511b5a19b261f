from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, place_of, quoted, rule, words
from bughunt.api.sockets import BARE_ID, UNKNOWN, Emit, can_match, emits, joined_rooms, room_names


@rule(seam=Seam.SOCKETS, severity=Severity.HIGH, on=emits)
def room_never_joined(emit: Emit, repo: Repo) -> Iterator[Finding]:
    """An event is sent to a room that nobody joins.

    Why it breaks: sending to an empty room is not an error, so the update is silently lost.

    Fires on: a room or Channels group whose name fits no join anywhere in the repository, such as `team:7` against
    `team-7`. Changing either side is caught.

    Quiet on: a socket's own id, any name or join that is computed, and a repository with no joins at all.
    """
    for room in emit.rooms:
        for name in (each for each in room_names(repo, room) if each not in (BARE_ID, UNKNOWN)):
            joined = joined_rooms(repo)
            if not joined or any(can_match(name, each) for each in joined):
                continue
            nearest = next((each for each in joined if words(each)[:1] == words(name)[:1]), next(iter(joined)))
            known = ", ".join(f"`{each}`" for each in list(dict.fromkeys([nearest, *joined]))[:3])
            yield Finding(
                room,
                bug=f"nothing joins a room named `{name}`",
                trigger=f"{place_of(emit.call)} sends "
                f"{quoted(emit.call.args[-1] if emit.is_group else emit.call.args[0])}: "
                f"clients are only in {known}, so none gets it",
                remedy="build the room's name with one function for both joining and sending",
                subject=name,
                related=[(joined[nearest], f"joins `{nearest}`")],
            )
