"""The shape that every framework's handlers lower to."""

from __future__ import annotations

from collections.abc import Sequence

from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_WRITES = frozenset({"POST", "PUT", "PATCH", "DELETE", "MUTATION"})


class Route:
    def __init__(self, node: Node, handler: ir.Function, framework: str, method: str, path: str | None) -> None:
        self.node = node
        """What registers it: a call, a decorator, or the handler itself. The handler can be in another file."""
        self.handler = handler
        self.framework = framework
        """The model's file name."""
        self.method = method
        """HTTP methods joined by ","; or ANY, QUERY, MUTATION, SUBSCRIPTION, CONNECT (of a socket) or EVENT."""
        self.path = path
        """As declared, without mounts; an event's or procedure's name. None when it is not written here."""
        self.router: Node | None = None
        """The app, router, blueprint or socket as written; the record of a procedure; the class of a method."""
        self.wrappers: Sequence[Node] = ()
        """The middleware, decorators, dependencies and base procedure that are named on this very route."""
        self.trailing: Sequence[Node] = ()
        """The middleware that is listed after the handler, and so never runs."""
        self.client_params: Sequence[ir.Param] = ()
        """The handler's parameters that the client fills."""
        self.is_seen = True
        """False when the handler is a stand-in: the real one is inherited from a package, or cannot be resolved."""
        self.is_found_by_name = False
        """Whether its decorator registers nothing, so that the decorators above that one run too."""
        self.schema: Node | None = None
        """What a procedure's input is parsed with."""
        self.is_alias = False
        """Whether an earlier decorator on the handler makes the same route at another path."""
        self.is_procedure = False
        """Whether clients call it by name, with no path that a mount could guard."""

    @property
    def is_socket(self) -> bool:
        return self.method in ("EVENT", "CONNECT")

    @property
    def is_home_grown(self) -> bool:
        """Whether it is known only as a method under a base class, whose dispatch is out of sight."""
        return self.framework in ("servlets", "controllers")

    @property
    def is_write(self) -> bool:
        """By its method alone."""
        return not _WRITES.isdisjoint(self.method.split(","))

    @property
    def is_read(self) -> bool:
        methods = self.method.split(",")
        return self.method == "QUERY" or ("GET" in methods and not self.is_write)

    @property
    def name(self) -> str:
        """The path, or else the handler's name with its class."""
        owner = self.handler.owner
        return self.path or (f"{owner.name}.{self.handler.name}" if owner else self.handler.name)

    @property
    def label(self) -> str:
        """For a message, in backticks: `POST /orders`, `orders.cancel`."""
        is_http = self.path and self.method not in ("ANY", "QUERY", "MUTATION", "SUBSCRIPTION", "EVENT", "CONNECT")
        return f"`{self.method} {self.path}`" if is_http else f"`{self.name or self.method}`"


def unseen_handler(place: Node, name: str) -> ir.Function:
    """An empty stand-in for a handler whose code is out of sight."""
    body = ir.Block([])
    handler = ir.Function(name, [], lambda: body)
    body.start = body.end = handler.start = handler.end = place.start
    handler.parent, handler.scope, handler.home = place, place.scope, place.module
    return handler
