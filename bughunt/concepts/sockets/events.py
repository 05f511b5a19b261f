"""Emits, listeners and joins. The topic of their models is `sockets`.

Roles: `emit`, `listen`, `join` (with `room`, the position of the room's name) and `group_send`, whose message names
its handler in `type`. A library's `reserved` lists the events that it raises itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.handles import handler_of
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.models.library import CallModel
from bughunt.resolve.calls import explicit_params, imported_packages, model_of, names_listed
from bughunt.resolve.constants import options_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.strings import text_of
from bughunt.resolve.values import definition_of, origin_of
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

SERVER, CLIENT = "server", "client"
_TOPIC = "sockets"
MENTIONS_SOCKETS = Pattern(r"socket|\bs?io\b|group_(send|add)|_room\b|\.to\(")
_OWN_METHODS = ("on", "once", "emit", "emitWithAck", "join")
_SIGNS = (b"socket", b"group_send", b"group_add", b".to(")
_WEAK_SIGNS = (b"io.", b"io(", b"io)", b".emit", b"_room")
_PAGE_PATH = Pattern(r"\.(vue|svelte|ejs|html?|jinja2?|j2|[jt]sx)$")
_SERVER_PATH = Pattern(r"(^|/)(server|backend|api)\b")
_SERVER_TEXT = Pattern(r"""["']connection["']|\.(handshake|broadcast)\b|ocket\.join\(|\.(to|in)\(.*\)\s*\.emit""")
_SERVER_SIGNS = (b"connection", b".handshake", b".broadcast", b"ocket.join(", b".emit")
_EVERYONE = Pattern(r"(.*\.)?(io|socketio|getIO\(\)|nsp|namespace|sockets|broadcast|of\(\))")
_CLIENT_TEXT = Pattern(r"(?<![\w.])io(\.connect)?\(|\bwindow\.\w|\buseEffect\(", re.NOFLAG)


class Emit(NamedTuple):
    """`event` is None when it is computed. `rooms` are the targets, and `payload` leaves the acknowledgement out."""

    call: ir.Call
    event: str | None
    rooms: list[Node]
    payload: list[Node]
    ack: Node | None
    is_group: bool = False

    @property
    def is_broadcast(self) -> bool:
        """Whether a server that makes this call reaches every client."""
        receiver = dotted(self.call.receiver)
        if self.rooms or self.is_group:
            return False
        if self.call.is_python:
            return bool(self.call.receiver) or "broadcast=True" in self.call.text
        return bool(_EVERYONE.fullmatch(receiver.removesuffix(".volatile")))

    @property
    def awaits_ack(self) -> bool:
        return self.ack is not None or self.call.name in ("emitWithAck", "call")


class Listener(NamedTuple):
    """`node` is the registering call or the decorator."""

    node: Node
    event: str | None
    handler: ir.Function | None


class Join(NamedTuple):
    call: ir.Call
    room: Node


class Traffic(NamedTuple):
    emits: list[Emit]
    listeners: list[Listener]
    joins: list[Join]


def emits(repo: Repo, module: ir.Module) -> list[Emit]:
    return traffic_of(repo, module).emits


def listeners(repo: Repo, module: ir.Module) -> list[Listener]:
    return traffic_of(repo, module).listeners


def joins(repo: Repo, module: ir.Module) -> list[Join]:
    return traffic_of(repo, module).joins


def _mentions_sockets(module: ir.Module) -> bool:
    """A weak sign, as in `asyncio.` or `ratio)`, needs the pattern, which is tried on its lines alone."""
    if module.mentions(*_SIGNS):
        return True
    lines = module.source.lower().splitlines() if module.mentions(*_WEAK_SIGNS) else ()
    return any(MENTIONS_SOCKETS.search(line.decode("latin-1")) for line in lines if b"io" in line or b"_room" in line)


@memoised
def traffic_of(repo: Repo, module: ir.Module) -> Traffic:
    traffic = Traffic([], [], [])
    if not _mentions_sockets(module):
        return traffic
    for call in module.find(ir.Call, deep=True):
        model = model_of(repo, _unwrapped(call), _TOPIC) or _on_accepted_socket(repo, call)
        if model is None or (first := call.argument(model.get("room", 0), "room")) is None:
            continue
        if model.role == "join":
            traffic.joins.append(Join(call, first))
        elif model.role == "listen":
            handler = call.parent if isinstance(call.parent, ir.Function) else handler_of(repo, call)
            traffic.listeners.append(Listener(call, _name(repo, first), handler))
        elif model.role == "emit":
            traffic.emits.append(_emit(repo, call))
        else:
            kind = options_of(repo, call.argument(1, "message")).values.get("type")
            traffic.emits.append(
                Emit(call, _name(repo, kind) if kind else None, [first], call.args[1:], None, is_group=True)
            )
    traffic.listeners.extend(_named_by_function(module))
    return traffic


def _on_accepted_socket(repo: Repo, call: ir.Call) -> CallModel | None:
    """The model of a call on the parameter of Socket.IO's `connection` callback, whatever that is named."""
    variable = variable_of(call.receiver) if call.name in _OWN_METHODS and isinstance(call.receiver, ir.Name) else None
    accepting = variable.scope.parent if variable and isinstance(variable.own[0].site, ir.Param) else None
    if not isinstance(accepting, ir.Call) or string_of(accepting.argument(0)) != "connection":
        return None
    server = model_of(repo, accepting, _TOPIC)
    is_certain = dotted(accepting.receiver) == "io" or origin_of(repo, accepting.callee).startswith("socket.io")
    models = server.library.calls if server and is_certain else ()
    return next((each for each in models if call.name in each.methods), None)


def _unwrapped(call: ir.Call) -> ir.Call:
    """`async_to_sync(layer.group_send)(…)` is matched as a call of the method itself."""
    wrapper = call.callee
    if not (type(wrapper) is ir.Call and wrapper.name == "async_to_sync" and wrapper.args):
        return call
    direct = ir.Call(wrapper.args[0], call.args, call.keywords)
    direct.start, direct.end, direct.parent, direct.scope = call.start, call.end, call.parent, call.scope
    return direct


def _named_by_function(module: ir.Module) -> Iterator[Listener]:
    """Python's `@sio.event`, and the `on_name` methods of a namespace class."""
    for function in module.find(ir.Function, deep=True) if module.is_python else ():
        if any(
            dotted(each).removesuffix("()").endswith(("sio.event", "socketio.event")) for each in function.decorators
        ):
            yield Listener(function.decorators[0], function.name, function)
        bases = function.owner.bases if function.owner and function.name.startswith("on_") else ()
        if any(dotted(base).endswith("Namespace") for base in bases):
            yield Listener(function, function.name.removeprefix("on_"), function)


def _name(repo: Repo, node: Node) -> str | None:
    text = text_of(repo, node)
    return None if text.holes else text.filled()


def _emit(repo: Repo, call: ir.Call) -> Emit:
    payload, event = call.args[1:], _name(repo, call.args[0]) if call.args else None
    if call.is_python:
        rooms = [field.value for field in call.keywords if field.key in ("to", "room")]
        payload += [field.value for field in call.keywords if field.key == "data"]
        return Emit(call, event, rooms, payload, call.argument(None, "callback"))
    ack = payload.pop() if payload and isinstance(definition_of(repo, payload[-1]), ir.Function) else None
    return Emit(call, event, [step.args[0] for step in room_choices(call)], payload, ack)


def room_choices(call: ir.Call) -> list[ir.Call]:
    """The `to(…)` and `in(…)` steps before a call."""
    steps, node = [], call.receiver
    while isinstance(node, ir.Call | ir.Member):
        if isinstance(node, ir.Call) and node.name in ("to", "in") and node.args:
            steps.append(node)
        node = node.receiver if isinstance(node, ir.Call) else node.base
    return steps


def is_reserved(repo: Repo, event: str) -> bool:
    return event in names_listed(repo, _TOPIC, "reserved")


@memoised
def side_of(repo: Repo, module: ir.Module) -> str | None:
    """SERVER or CLIENT; None for a file that could be either."""
    text, packages = repo.text(module.path), imported_packages(repo, module)
    if module.is_python:
        return CLIENT if "socketio.Client" in text or "socketio.AsyncClient" in text else SERVER
    if ("socket.io" in packages) != ("socket.io-client" in packages):
        return SERVER if "socket.io" in packages else CLIENT
    if _PAGE_PATH.search(module.path):
        return CLIENT
    is_client = module.mentions(b"io(", b"io.connect(", b"window.", b"useeffect(") and bool(_CLIENT_TEXT.search(text))
    is_server = module.mentions(*_SERVER_SIGNS) and bool(_SERVER_TEXT.search(text))
    if is_client or is_server:
        return None if is_client and is_server else CLIENT if is_client else SERVER
    if _SERVER_PATH.search(module.path):
        return SERVER
    if runs_in_browser(repo, module) or "client" in words(module.path):
        return CLIENT
    return SERVER if "module.exports" in text else None


def payload_params(listener: Listener) -> list[ir.Param]:
    """The handler's parameters that the other side fills: python-socketio's server puts the session id first."""
    params = explicit_params(listener.handler) if listener.handler else []
    return params[1:] if listener.node.is_python and params and params[0].name in ("sid", "_sid") else params
