from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    always_before,
    conditions_at,
    definition_of,
    inputs_of,
    ir,
    place_of,
    quoted,
    reaching,
    rule,
    string_of,
    unawaited,
)
from bughunt.api.sockets import changes_to, emits, room_choices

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
    calls = module.find(ir.Call, deep=True) if b"Sockets(" in module.source or b"socketsJoin" in module.source else ()
    targets += [
        (c, [step.args[0] for step in room_choices(c)]) for c in calls if c.name in _REACHES and c.name != "emit"
    ]
    for call, rooms in targets:
        if len(rooms) != 1 or call.name not in _REACHES or not _can_be_empty(rooms[0], repo):
            continue
        if call.is_python and call.argument(None, "to") is None and "get(" not in definition_of(repo, rooms[0]).text:
            continue
        names = {each.id for each in rooms[0].find(ir.Name)} | {each.target.text for each in inputs_of(rooms[0])}
        tests = [
            test for test, _ in conditions_at(call) if call.is_python or "length" in test.text or "size" in test.text
        ]
        if not any(name.id in names for test in tests for name in test.find(ir.Name)):
            yield Finding(
                rooms[0],
                bug=f"{quoted(rooms[0])} can be empty, and then selects every client",
                trigger=f"{place_of(call)} runs with no recipients: `{call.name}` {_REACHES[call.name]} all "
                "connected clients",
                remedy=f"return early when {quoted(rooms[0])} is empty",
                subject=call.name,
            )


def _can_be_empty(rooms: ir.Node, repo: Repo) -> bool:
    match value := unawaited(definition_of(repo, rooms)):
        case ir.List():
            is_filled = any(always_before(change, rooms) for change in changes_to(value))
            return not is_filled and all(isinstance(e, ir.Spread) and _can_be_empty(e.value, repo) for e in value.items)
        case ir.Call(name="map") if value.receiver and isinstance(definition_of(repo, value.receiver), ir.List):
            return _can_be_empty(value.receiver, repo)
        case ir.Call():
            return value.name in ("map", "filter", "flatMap") or (
                value.is_python and value.name == "get" and _is_lookup(value)
            )
        case ir.Name():
            types = [binding.annotation.name for binding in reaching(value) if binding.annotation]
            return types in (["Array"], ["list"])
    return isinstance(value, ir.Comprehension)


def _is_lookup(call: ir.Call) -> bool:
    return len(call.args) == 1 and string_of(call.args[0]) is None
