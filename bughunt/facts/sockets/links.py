"""The other side's listeners and emits for an event, and the rooms that anyone joins."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.concepts.handles import handle_of
from bughunt.concepts.sockets.events import (
    CLIENT,
    MENTIONS_SOCKETS,
    SERVER,
    Emit,
    Listener,
    Traffic,
    is_reserved,
    payload_params,
    side_of,
    traffic_of,
)
from bughunt.concepts.sockets.rooms import UNKNOWN, can_match, room_names
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import variable_of
from bughunt.snapshots.kinds import Language, language_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_LANGUAGES = (Language.JAVASCRIPT, Language.PYTHON)
_WORDS = ("socket", "io", "sio", "socketio", "emit", "group_add", "group_send", "join_room")
_TRAFFIC = Pattern(
    r"(socket(\(\))?|\bs?io|socketio)\s*[?!]?\.(on|once|onAny|emit\w*|call|join|event|to|in|of)\b|group_(add|send)|_room\("
    r"|\.(to|in|of)\(.*\)\s*\.emit|flask_socketio"
)
_SIGNS = ("ocket", "io.", ".emit", ".to(", ".in(", "group_", "_room(", "Consumer")
_CONSUMER = Pattern(r"class \w+\([\w., ]*Consumer")
_JOIN = Pattern(r"\b(sockets)?join(_?rooms?)?\(")
_MAX_FILES = 150
FEW_EVENTS = 6
"""A protocol with more than this has usually gathered leftovers."""


def far_side(repo: Repo, node: Node) -> str | None:
    return {SERVER: CLIENT, CLIENT: SERVER}.get(side_of(repo, node.module) or "")


@memoised
def files_quoting(repo: Repo, text: str) -> list[str]:
    """The files that hold the text as a whole string, or as the name of a Python function."""
    spellings = [*(f"{quote}{text}{quote}" for quote in "\"'`"), f"def {text}("]
    paths = (path for language in _LANGUAGES for path in repo.mentioning(text, language))
    return [path for path in paths if any(each in repo.text(path) for each in spellings)]


def _merged(repo: Repo, paths: list[str], side: str | None) -> Traffic:
    """Files that could be on either side are included."""
    merged = Traffic([], [], [])
    for module in filter(None, map(repo.module, paths)):
        if side is None or side_of(repo, module) in (side, None):
            own = traffic_of(repo, module)
            merged.emits.extend(own.emits)
            merged.listeners.extend(own.listeners)
            merged.joins.extend(own.joins)
    return merged


@memoised
def _naming(repo: Repo, event: str, side: str | None) -> Traffic:
    return _merged(
        repo, [path for path in files_quoting(repo, event) if MENTIONS_SOCKETS.search(repo.text(path))], side
    )


def listeners_for(repo: Repo, emit: Emit) -> list[Listener]:
    """The far side's listeners that spell the event out."""
    found = _naming(repo, emit.event, far_side(repo, emit.call)).listeners if emit.event else []
    return [listener for listener in found if listener.event == emit.event]


def emits_of(repo: Repo, event: str, side: str | None) -> list[Emit]:
    return [emit for emit in _naming(repo, event, side).emits if emit.event == event]


@memoised
def all_traffic(repo: Repo, side: str | None) -> Traffic | None:
    """Every emit, listener and join of one side; None if too many files would need reading."""
    paths = _files_with_traffic(repo)
    return _merged(repo, paths, side) if len(paths) <= _MAX_FILES else None


@memoised
def _files_with_traffic(repo: Repo) -> list[str]:
    named = {path for language in _LANGUAGES for word in _WORDS for path in repo.mentioning(word, language)}
    return sorted(path for path in named if _TRAFFIC.search(repo.text(path)))


def is_unknown_to(repo: Repo, event: str, side: str) -> bool:
    """Whether no file of that side so much as quotes the event's name."""
    modules = filter(None, map(repo.module, files_quoting(repo, event)))
    return not is_reserved(repo, event) and all(_is_apart(repo, module, event, side) for module in modules)


def _is_apart(repo: Repo, module: ir.Module, event: str, side: str) -> bool:
    own = traffic_of(repo, module)
    if own.emits or own.listeners:
        return event not in _events_named(repo, module) or side_of(repo, module) not in (side, None)
    return not MENTIONS_SOCKETS.search(repo.text(module.path))


@memoised
def _events_named(repo: Repo, module: ir.Module) -> set[str | None]:
    own = traffic_of(repo, module)
    calls = (call for call in module.find(ir.Call, deep=True) if call.name in ("emit", "on"))
    spelled = {string_of(call.argument(0)) for call in calls if _may_be_socket(call)}
    return spelled | {each.event for group in (own.emits, own.listeners) for each in group}


def _may_be_socket(call: ir.Call) -> bool:
    """By its name, or because a caller passes it in."""
    variable = variable_of(call.receiver) if isinstance(call.receiver, ir.Name) else None
    is_passed_in = variable is not None and any(isinstance(each.site, ir.Param) for each in variable.own)
    return is_passed_in or bool(MENTIONS_SOCKETS.search(dotted(call.receiver)))


@memoised
def joined_rooms(repo: Repo) -> dict[str, Node] | None:
    traffic = all_traffic(repo, None)
    if traffic is None:
        return None
    listed = {name: field for field in _listed_groups(repo) for name in room_names(repo, field)}
    return listed | {name: join.call for join in traffic.joins for name in room_names(repo, join.room)}


def _listed_groups(repo: Repo) -> Iterator[Node]:
    """A Channels consumer joins each of its `groups` on connecting."""
    paths = (path for path in repo.mentioning("channels", Language.PYTHON) if _CONSUMER.search(repo.text(path)))
    for module in filter(None, map(repo.module, paths)):
        for assign in module.find(ir.Assign, deep=True):
            if assign.value and dotted(assign.target) in ("groups", "self.groups"):
                yield assign.value


def may_be_joined(repo: Repo, name: str) -> bool:
    """Whether the room's name is given to a `join` on anything, such as a socket that a framework hands to a guard."""
    start = name.partition("?")[0]
    paths = (path for language in _LANGUAGES for path in repo.mentioning(start, language)) if start else ()
    modules = filter(None, (repo.module(path) for path in paths if _JOIN.search(repo.text(path))))
    calls = (call for module in modules for call in module.find(ir.Call, deep=True) if _JOIN.match(f"{call.name}("))
    names = (each for call in calls for room in call.args for each in room_names(repo, room))
    return any(each != UNKNOWN and can_match(name, each) for each in names)


def socket_peers(repo: Repo, path: str) -> Iterator[str]:
    """The files that name an event or a room whose use the change alters."""
    if repo.before is None or language_of(path) not in _LANGUAGES:
        return
    if _may_use_sockets(repo, path) or _may_use_sockets(repo.before, path):
        altered = {name for name, _ in _uses(repo, path) ^ _uses(repo.before, path) if name}
        for name in sorted(name for name in altered if not is_reserved(repo, name)):
            paths = (each for language in _LANGUAGES for each in repo.mentioning(name, language))
            quoted = re.compile(rf"""["'`]{re.escape(name)}|def {re.escape(name)}\(""")
            yield from (each for each in paths if _TRAFFIC.search(text := repo.text(each)) and quoted.search(text))


def _may_use_sockets(repo: Repo, path: str) -> bool:
    """By the text alone, which spares parsing the old file. The patterns are tried only on lines with a sign."""
    text = repo.text(path)
    signs = [sign for sign in _SIGNS if sign in text]
    lines = text.splitlines() if signs else []
    marked = {index for sign in signs for index, line in enumerate(lines) if sign in line}
    pairs = ("\n".join(lines[index : index + 2]) for index in marked)  # A chain may go on in the next line.
    return any(_TRAFFIC.search(pair) or _CONSUMER.search(pair) for pair in pairs)


def _uses(repo: Repo, path: str) -> set[tuple[str | None, object]]:
    """Each name, with as much of its use as the other side must match."""
    module = repo.module(path)
    if module is None:
        return set()
    emits, listeners, joins = traffic_of(repo, module)
    methods = module.find(ir.Function) if module.is_python and module.holds(b"Consumer") else ()
    return {
        *((each.event, (each.awaits_ack, *map(type, each.payload))) for each in emits),
        *((each.event, _uses_of_params(repo, each)) for each in listeners),
        *((name.partition("?")[0].rstrip("*"), name) for each in joins for name in room_names(repo, each.room)),
        *((name, "") for each in methods for name in (each.name, each.name.replace("_", "."))),
    }


def _uses_of_params(repo: Repo, listener: Listener) -> tuple[object, ...]:
    """Whether the handler answers, and which parameters it calls or tests."""
    handler = listener.handler
    answers = handler is not None and handler.is_python and any(each.value for each in handler.find(ir.Return))
    uses = (handle_of(repo, param.target).mentions[1:] for param in payload_params(listener))
    return answers, *(
        frozenset((type(use.parent), getattr(use.parent, "is_optional", False)) for use in each) for each in uses
    )
