"""Code that runs once for each connection, and code that runs once for each message."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.handles import LISTENS, handler_of
from bughunt.concepts.sockets.events import CLIENT, Join, Listener, is_reserved, listeners, side_of
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import explicit_params, imported_packages
from bughunt.resolve.mutation import GROWS
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import origin_of
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_SOURCES = (b"socket", b"ws.on", b"sub.on", b"subscribe", b"redis", b"pubsub", b"sub.listen", b"listener.", b"consumer")
_PUBLISHED = Pattern(r"sub|redis|listener|consumer|mqtt")
_MESSAGE_EVENTS = ("message", "pmessage", "notification")
_CONSUMER_METHODS = ("receive", "receive_json")


class Connection(NamedTuple):
    """`is_raw` for the `ws` package, whose sockets throw when nobody listens for their errors."""

    node: Node
    handler: ir.Function
    is_raw: bool = False

    @property
    def socket(self) -> ir.Param | None:
        return self.handler.params[0] if self.handler.params and not self.handler.is_python else None


class Subscriber(NamedTuple):
    """`body` handles one message, which `message` binds. `is_remote` when a client, not the project, writes it."""

    body: Node
    message: list[Node]
    label: str
    is_remote: bool


@memoised
def connections(repo: Repo, module: ir.Module) -> list[Connection]:
    if module.is_python:
        functions = module.find(ir.Function, deep=True) if module.holds(b"Consumer") else ()
        handlers = [each for each in functions if each.name == "connect" and _is_consumer(each)]
        handlers += [
            each.handler for each in _server_listeners(repo, module) if each.event == "connect" and each.handler
        ]
        return [Connection(each, each) for each in handlers]
    found = {}
    for call in module.find(ir.Call, deep=True) if module.mentions(b"connection", b"handleupgrade") else ():
        if call.name == "on" and call.receiver and string_of(call.argument(0)) == "connection":
            origin, handler = origin_of(repo, call.receiver), handler_of(repo, call)
            is_ws = origin.startswith("ws.") or (
                not origin.partition(".")[2] and "ws" in imported_packages(repo, module)
            )
            if handler and "pool" not in dotted(call.receiver).lower():
                found[handler] = Connection(call, handler, is_ws and "io" not in dotted(call.receiver))
        elif call.name == "handleUpgrade" and len(call.args) == 4 and isinstance(call.args[3], ir.Function):
            found[call.args[3]] = Connection(call, call.args[3], True)
    for listener in _server_listeners(repo, module):
        holder, receiver = listener.node.function, getattr(listener.node, "receiver", None)
        if (
            holder
            and holder not in found
            and dotted(receiver) == "socket" in (param.name for param in holder.params[:1])
        ):
            found[holder] = Connection(holder, holder)
    return list(found.values())


def _server_listeners(repo: Repo, module: ir.Module) -> list[Listener]:
    heard = listeners(repo, module)
    return heard if heard and side_of(repo, module) != CLIENT else []


def hand_made_joins(repo: Repo, module: ir.Module) -> Iterator[Join]:
    """`rooms.get(id).add(ws)` and `rooms[id].push(ws)`: `ws` has no rooms, so a server keeps its own."""
    for connection in connections(repo, module):
        variable = variable_of(connection.socket.target) if connection.socket else None
        for call in (use.parent for use in variable.uses) if variable else ():
            room = call.receiver if isinstance(call, ir.Call) and call.name in GROWS else None
            is_looked_up = isinstance(room, ir.Call) and room.name == "get"
            key = (
                room.key
                if isinstance(room, ir.Index)
                else room.argument(0)
                if isinstance(room, ir.Call) and is_looked_up
                else None
            )
            if key and isinstance(call, ir.Call):
                yield Join(call, key)


def _is_consumer(method: ir.Function) -> bool:
    return method.owner is not None and any("Consumer" in dotted(base) for base in method.owner.bases)


@memoised
def subscribers(repo: Repo, module: ir.Module) -> list[Subscriber]:
    """The server's handlers of socket events and of published messages."""
    if not module.mentions(*_SOURCES):
        return []
    found: dict[Node, Subscriber] = {}

    def add(handler: ir.Function | None, name: str, *, is_remote: bool) -> None:
        if handler and handler.module is module:
            found.setdefault(handler, Subscriber(handler, [*explicit_params(handler)], f"`{name}`", is_remote))

    heard = listeners(repo, module)
    for listener in heard if heard and (side_of(repo, module) or connections(repo, module)) else ():
        if listener.event and (listener.event == "message" or not is_reserved(repo, listener.event)):
            add(listener.handler, listener.event, is_remote=True)
    for call in module.find(ir.Call, deep=True):
        if call.name in LISTENS and (event := string_of(call.argument(0))) in _MESSAGE_EVENTS:
            receiver = dotted(call.receiver)
            is_remote = any(each.socket and each.socket.name == receiver for each in connections(repo, module))
            if is_remote or _PUBLISHED.search(receiver):
                add(handler_of(repo, call), str(event), is_remote=is_remote)
        elif (
            call.name in ("subscribe", "pSubscribe")
            and len(call.args) == 2
            and _PUBLISHED.search(dotted(call.receiver))
        ):
            add(handler_of(repo, call), string_of(call.args[0]) or call.args[0].text, is_remote=False)
    for function in module.find(ir.Function, deep=True) if module.is_python else ():
        if function.name in _CONSUMER_METHODS and _is_consumer(function):
            add(function, function.name, is_remote=True)
    for loop in module.find(ir.Loop, deep=True) if module.is_python else ():
        if (source := dotted(loop.source)).endswith(".listen()"):
            found[loop.body] = Subscriber(loop.body, [loop], f"`{source}`", False)
    is_served = found and side_of(repo, module) != CLIENT and not runs_in_browser(repo, module)
    return list(found.values()) if is_served else []
