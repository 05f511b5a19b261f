"""Where a route switches CSRF protection on or off for itself."""

from __future__ import annotations

from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_OFF = Pattern(r"[cx]srf\w*[._]?exempt|(skip|disable|no|ignore|without)_?[cx]srf|[cx]srf\w*\s*[:=]\s*false")
_ON = Pattern(r"[cx]srf|csurf")


def csrf_exemption(route: Route) -> Node | None:
    """The decorator, base class or middleware that exempts it."""
    places = [*route.handler.decorators, *(each for each in route.wrappers if not each.contains(route.handler))]
    if isinstance(route.router, ir.Class):
        methods = (each for each in route.router.body.statements if isinstance(each, ir.Function))
        places += [*route.router.decorators, *route.router.bases]
        places += [each for method in methods if method.name == "dispatch" for each in method.decorators]
    elif route.router and route.handler.is_python:
        places += [call for call in route.node.module.find(ir.Call) if dotted(call.argument(0)) == dotted(route.router)]
    return next((place for place in places if _OFF.search(place.text)), None)


def csrf_protection(route: Route) -> Node | None:
    """The middleware or decorator that protects this one route."""
    named = (each for each in route.wrappers if _ON.search(dotted(each)))
    return None if csrf_exemption(route) else next(named, None)
