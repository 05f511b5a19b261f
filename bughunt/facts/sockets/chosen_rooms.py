"""Whether the client chooses the room that it is put in."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.processes.channels import feeders_of
from bughunt.concepts.routes.finder import route_around
from bughunt.concepts.routes.inputs import client_values_in
from bughunt.concepts.sockets.connections import subscribers
from bughunt.concepts.sockets.events import Join, Listener, listeners, payload_params
from bughunt.core.pattern import Pattern
from bughunt.resolve.dataflow import depends_on_site
from bughunt.resolve.mutation import GROWS
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_ADDRESS = Pattern(r"handshake\.(auth|query)|url_route|request\.args")


class Choice(NamedTuple):
    """`action` is what the client does, for a message, and `handler` is where a check of it would stand."""

    action: str
    handler: ir.Function
    is_by_event: bool = False


def choice_of(repo: Repo, join: Join) -> Choice | None:
    return _in_message(repo, join) or _in_address(repo, join)


def _in_message(repo: Repo, join: Join) -> Choice | None:
    module = join.call.module
    for _, event, handler in (each for each in listeners(repo, module) if _fills(each, join)):
        if handler and event not in ("connection", "connect") and client_values_in(repo, join.room):
            return Choice(f"sends `{event}`", handler, is_by_event=True)
    route = route_around(repo, join.call)
    if route and route.method == "EVENT" and route.handler.owner and client_values_in(repo, join.room):
        return Choice(f"sends {route.label}", route.handler)
    for body, message, _, is_remote in subscribers(repo, module) if join.call.name in GROWS else ():
        if is_remote and isinstance(body, ir.Function) and any(depends_on_site(join.room, each) for each in message):
            return Choice("sends a message", body)
    return None


def _fills(listener: Listener, join: Join) -> bool:
    return any(depends_on_site(join.room, param) for param in payload_params(listener))


def _in_address(repo: Repo, join: Join) -> Choice | None:
    """Middleware that can refuse a connection is taken to have verified the handshake."""
    module = join.call.module
    if any(call.name == "use" and "next(new" in call.text for call in module.find(ir.Call, deep=True)):
        return None
    feeders = (each for each in feeders_of(repo, join.room) if each.module is module)
    parts = (part for each in feeders for part in (each.children() if isinstance(each, ir.Template) else [each]))
    is_chosen = any(_ADDRESS.search(dotted(each)) and not isinstance(each, ir.Await) for each in parts)
    functions = [each for each in join.call.ancestors() if isinstance(each, ir.Function)]
    return Choice("connects", functions[-1]) if is_chosen and functions else None
