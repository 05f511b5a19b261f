"""Finds the routes in a file. `docs/routes.md` describes the models of the topic `routes`."""

from __future__ import annotations

from bughunt.concepts.routes.declared import (
    added_route,
    declared_routes,
    entries,
    file_routes,
    server_actions,
)
from bughunt.concepts.routes.generic import generic_view
from bughunt.concepts.routes.registered import registered_route
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

PROCEDURE_INPUTS = ("input", "parsedInput")
_SIGNATURE = Pattern(r"\(\s*req(uest)?\b|\(\s*\{[^)]*\b(ctx|context|input|parsedInput)\b")
_SIGNATURE_BYTES = 160


@memoised
def routes(repo: Repo, module: ir.Module) -> list[Route]:
    """The routes that the file registers and whose handlers can be read, in source order."""
    return [route for route in all_routes(repo, module) if route.is_seen]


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


@memoised
def all_routes(repo: Repo, module: ir.Module) -> list[Route]:
    """Those whose handlers are out of sight too."""
    if module.language not in (Language.PYTHON, Language.JAVASCRIPT):
        return []
    functions = (each for each in module.find(ir.Function, deep=True) if isinstance(each.parent, ir.Block))
    found = [route for function in functions for route in declared_routes(repo, function)]
    if module.language is Language.JAVASCRIPT:
        found += filter(None, (registered_route(repo, call) for call in module.find(ir.Call, deep=True)))
        found += [*file_routes(repo, module), *server_actions(repo, module)]
    elif module.holds(*(name.encode() for _, name in entries(repo, module.language, "views_added_by"))):
        added = list(filter(None, (added_route(repo, call) for call in module.find(ir.Call, deep=True))))
        views = {route.handler for route in added}
        found = [*(route for route in found if route.node not in views), *added]
    served = {route.router for route in found if route.node is route.handler}
    found += filter(None, (generic_view(repo, each) for each in module.find(ir.Class) if each not in served))
    return sorted(found, key=lambda route: route.node.end)


def served_routes(repo: Repo, module: ir.Module) -> list[Route]:
    """Also what a class inherits beside the handlers that it writes, which rules judge it by."""
    found = all_routes(repo, module)
    writing = dict.fromkeys(route.router for route in found if route.node is route.handler)
    inherited = (generic_view(repo, each) for each in writing if isinstance(each, ir.Class))
    return sorted([*found, *filter(None, inherited)], key=lambda route: route.node.end)


@memoised
def handlers(repo: Repo, module: ir.Module) -> list[Route]:
    """The routes whose code is in the file, with a stand-in for each handler that only its signature gives away."""
    own = [route for route in _by_handler(repo, module).values() if route.handler.module is module]
    functions = () if module.is_python else module.find(ir.Function, deep=True)
    detached = (each for each in functions if _is_signed_as_handler(each) and each not in _by_handler(repo, module))
    return [*reversed(own), *(Route(each, each, "", "ANY", None) for each in detached)]


def takes_procedure_options(function: ir.Function) -> bool:
    """`({ input, ctx }) => …`: the handler of a procedure, wherever that is declared."""
    options = function.params[0].target if len(function.params) == 1 else None
    keys = {each.key for each in options.fields} if isinstance(options, ir.Record) else set()
    return not keys.isdisjoint(("ctx", "context")) and not keys.isdisjoint(PROCEDURE_INPUTS)


def _is_signed_as_handler(function: ir.Function) -> bool:
    """The text is tried first, since reading the parameters lowers the whole function."""
    if not _SIGNATURE.search(
        function.module.source[function.start : function.start + _SIGNATURE_BYTES].decode("latin1")
    ):
        return False
    names = [param.name for param in function.params[:2]]
    return names in (["req", "res"], ["request", "response"], ["request", "reply"]) or takes_procedure_options(function)
