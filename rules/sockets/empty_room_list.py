from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    conditions_at,
    definition_of,
    ir,
    possibly_empty,
    quoted,
    reaching,
    rule,
    string_of,
    unawaited,
)
from bughunt.api.sockets import emits, room_choices

_REACHES = {"emit": "goes to", "disconnectSockets": "drops", "fetchSockets": "returns", "socketsJoin": "moves"}


@rule(seam=Seam.SOCKETS, severity=Severity.HIGH, on=ir.Module)
def empty_room_list(module: ir.Module, repo: Repo) -> Iterator[Finding]:
    """The target of an emit can be empty, which Socket.IO reads as everyone.

    Why it breaks: `io.to([])` selects every client, and so does Python's `to=[]` or `to=None`. An update with no
    recipients goes to all of them.

    Fires on: rooms built by `map`, `filter`, a comprehension or conditional pushes, or looked up with Python's `get`,
    with no test for emptiness.

    Quiet on: a list with a fixed item, a chain with a second room, and a test of the list or its source.
    """
    targets = [(emit.call, emit.rooms) for emit in emits(repo, module)]
    calls = module.find(ir.Call, deep=True) if module.holds(b"Sockets(") or module.holds(b"socketsJoin") else ()
    targets += [
        (c, [step.args[0] for step in room_choices(c)]) for c in calls if c.name in _REACHES and c.name != "emit"
    ]
    for call, rooms in targets:
        if len(rooms) == 1 and call.name in _REACHES and (how := _how_empty(rooms[0], call, repo)):
            yield Finding(
                rooms[0],
                bug=f"{quoted(rooms[0])} can be empty, and then selects every client",
                trigger=f"{how}: `{call.name}` {_REACHES[call.name]} all connected clients",
                remedy=f"return early when {quoted(rooms[0])} is empty",
                subject=call.name,
            )


def _how_empty(rooms: ir.Node, call: ir.Call, repo: Repo) -> str | None:
    value = unawaited(definition_of(repo, rooms))
    if isinstance(value, ir.Call) and value.is_python and value.name == "get":
        is_lookup = len(value.args) == 1 and string_of(value.args[0]) is None
        is_tested = any(
            rooms.text in test.text or value.args[0].text in test.text for test, _ in conditions_at(call) if is_lookup
        )
        return f"{quoted(value)} finds nothing" if is_lookup and not is_tested else None
    types = [each.annotation.name for each in reaching(value) if each.annotation] if isinstance(value, ir.Name) else []
    is_mapped = isinstance(value, ir.Call) and value.name in ("map", "filter", "flatMap")
    is_list = is_mapped or isinstance(value, ir.List | ir.Comprehension) or types in (["Array"], ["list"])
    is_target = not call.is_python or call.argument(None, "to") is not None
    emptiness = possibly_empty(repo, rooms, call) if is_list and is_target else None
    return emptiness.how if emptiness else None
