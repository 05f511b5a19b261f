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
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sockets import CLIENT, SERVER, Emit, broadcasts, emits, emits_of, joined_rooms, room_names, side_of

_PRESENCE = Pattern(r"online|offline|join|left|leave|connect|typing|presence|count|refresh|reload")
_PRIVATE = frozenset({"private", "dm", "direct", "whisper"})
_SECRET = Pattern(r"(token|password|secret|api_?key)$")
_SENDS = Pattern(r"send|notify|push|emit|publish|deliver|on|handle")
_ADDRESSEE = Pattern(r"(user|student|customer|account|owner|recipient|tenant|team|org(ani[sz]ation)?)(_?id)?")


@rule(seam=Seam.SOCKETS, severity=Severity.HIGH, on=broadcasts, is_unproven=True)
def scoped_data_broadcast(emit: Emit, repo: Repo) -> Iterator[Finding]:
    """Data that belongs to one user, team or room is sent to every client.

    Why it breaks: each connected client receives it, whatever the page then chooses to show.

    Fires on: an emit with no room, or a send to all of `wss.clients`, when the same event goes or went to a room, when
    its data goes to rooms beside it or is tied to an id by which the project names its rooms, when it is named private
    or for a room, or when it holds a token or password. Also on code in full sight that is told whom to send to.

    Quiet on: presence events, constant payloads, an emit to one socket, a loop that picks its clients, and a function
    named for broadcasting.
    """
    if not any(each.find(ir.Name) for each in emit.payload) or _PRESENCE.search(emit.event or ""):
        return
    if side_of(repo, emit.call.module) == CLIENT or {"broadcast", "all"} & {*words(symbol_of(emit.call))}:
        return
    for evidence, related in _signs_of_scope(emit, repo):
        sent = f"`{emit.event}`" if emit.event else quoted(emit.payload[0])
        yield Finding(
            emit.call,
            bug=f"{sent} is sent to every client, though {evidence}",
            trigger=f"anyone else is connected when {place_of(emit.call)} runs: they receive {quoted(emit.payload[0])}",
            remedy=f"send {sent} only to the " + ("room of whoever owns it" if emit.event else "clients that own it"),
            subject=emit.event or "clients",
            related=related,
        )
        return


def _signs_of_scope(emit: Emit, repo: Repo) -> Iterator[tuple[str, list[tuple[ir.Node, str]]]]:
    """Strongest first, each with the place that shows it."""
    if twin := _scoped_twin(emit, repo):
        yield f"elsewhere it goes to {quoted(twin.rooms[0])}", [(twin.call, "sent to a room")]
    if repo.before and (twin := _scoped_twin(emit, repo.before)):
        yield f"before this change it went to {quoted(twin.rooms[0])}", []
    if kin := _scoped_kin(emit, repo):
        yield f"the events beside it take {quoted(emit.payload[0])} to one room", [(kin[0].call, "sent to a room")]
    functions = [each for each in emit.call.ancestors() if isinstance(each, ir.Function) and each.name]
    params = [param.name for function in (emit.call.function, *functions[:1]) if function for param in function.params]
    spelled = [*params, *(each.target.text for value in emit.payload for each in inputs_of(value))]
    mentioned = " ".join(f" {' '.join(words(each))} " for each in [*spelled, *(each.text for each in emit.payload)])
    named, joined = words(emit.event or ""), joined_rooms(repo) or {}
    for name, join in joined.items():
        if "?" in name and words(name) and (f" {(noun := words(name)[0])} id " in mentioned or noun in named):
            yield f"it belongs to one {noun}", [(join, f"the {noun}'s room")]
    if (" room " in mentioned and (joined or not emit.event)) or not _PRIVATE.isdisjoint(named or mentioned.split()):
        yield "it is meant for one room or person", []
    for value in (node for each in emit.payload for kind in (ir.Name, ir.Member) for node in each.find(kind)):
        if _SECRET.search(dotted(value).rpartition(".")[2]):
            yield f"it holds {quoted(value)}", []
    made_from = words(" ".join(each.site.text for value in emit.payload for each in inputs_of(value) if each.value))
    for name, join in joined.items():
        noun = next(iter(words(name)), "")
        if noun in made_from and _ADDRESSEE.fullmatch(noun) and is_in_full_sight(repo, emit.call):
            yield f"it belongs to one {noun}", [(join, f"the {noun}'s room")]
    addressees = [name for name in params if _ADDRESSEE.fullmatch(name)]
    if addressees and functions and _SENDS.match(functions[0].name) and is_in_full_sight(repo, functions[0].body):
        yield f"it is meant for `{addressees[0]}`", []


def _scoped_twin(emit: Emit, repo: Repo) -> Emit | None:
    others = emits_of(repo, emit.event, SERVER) if emit.event else ()
    return next((each for each in others if any(_is_scoped(room, repo) for room in each.rooms)), None)


def _scoped_kin(emit: Emit, repo: Repo) -> list[Emit]:
    """The file's other emits of the same data, if there are several and each goes to a room named from that data."""
    data = [each.text for each in emit.payload]
    kin = [e for e in emits(repo, emit.call.module) if e != emit and [each.text for each in e.payload] == data]
    is_habit = all(any(data[0] in room.text and _is_scoped(room, repo) for room in each.rooms) for each in kin)
    return kin if len(kin) >= 2 and is_habit else []


def _is_scoped(room: ir.Node, repo: Repo) -> bool:
    """A reply to one socket says nothing about who may see the event."""
    return not room.text.endswith(("sid", "socket.id", "socketId")) and "?" in "".join(room_names(repo, room))
