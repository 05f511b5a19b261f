"""Finds the routes in a file. `docs/routes.md` describes the models of the topic `routes`."""

from __future__ import annotations

from bughunt.concepts.routes.declared import declared_routes, file_routes
from bughunt.concepts.routes.registered import registered_route
from bughunt.concepts.routes.route import Route
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node


@memoised
def routes(repo: Repo, module: ir.Module) -> list[Route]:
    """The routes that the file registers, in source order."""
    if module.language not in (Language.PYTHON, Language.JAVASCRIPT):
        return []
    functions = (each for each in module.find(ir.Function, deep=True) if isinstance(each.parent, ir.Block))
    found = [route for function in functions for route in declared_routes(repo, function)]
    if module.language is Language.JAVASCRIPT:
        found += filter(None, (registered_route(repo, call) for call in module.find(ir.Call, deep=True)))
        found += file_routes(repo, module)
    return sorted(found, key=lambda route: route.node.end)


def route_of(repo: Repo, function: ir.Function | None) -> Route | None:
    """The route of which this very function is the handler, if its own file registers it."""
    return _by_handler(repo, function.home).get(function) if function else None


def route_around(repo: Repo, node: Node) -> Route | None:
    """The innermost route whose handler holds the node, in a callback or not."""
    handlers = _by_handler(repo, node.module)
    return next((handlers[holder] for holder in node.ancestors() if holder in handlers), None)


@memoised
def _by_handler(repo: Repo, module: ir.Module) -> dict[Node, Route]:
    return {route.handler: route for route in reversed(routes(repo, module))}
