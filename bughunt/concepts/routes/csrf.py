"""Where a route switches CSRF protection on or off for itself."""

from __future__ import annotations

from bughunt.concepts.routes.middleware import used_before
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of, symbol_of

_NAMES = (b"csrf", b"xsrf", b"csurf")
_LEAVES_OUT = Pattern(r"ignore|exclude|exempt|skip|unless|except")
_OFF = Pattern(r"[cx]srf\w*[._]?exempt|(skip|disable|no|ignore|without)_?[cx]srf|[cx]srf\w*\s*[:=]\s*false")
_SWITCH = Pattern(r"\S*WTF_CSRF_ENABLED\W*=[\s(]*False")
_STAGE = Pattern(r"test|dev|local|debug")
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


def csrf_installed_after(repo: Repo, route: Route) -> list[Node]:
    """The CSRF middleware that its router gets only below the route, where the request never arrives."""
    module, path = route.node.module, route.path or ""
    if route.router is None or not module.mentions(*_NAMES):
        return []
    above = used_before(repo, route.router, route.node, path)
    if any(_ON.search(each.text) for each in (*above, route.node)):
        return []
    every = used_before(repo, route.router, module.spot(module.end, module.end), path)
    return [each for each in every if _ON.search(dotted(each))]


def csrf_skipped_path(repo: Repo, route: Route) -> Node | None:
    """The path, in CSRF middleware above the route, for which that middleware stands aside."""
    if route.router is None or route.path is None or not route.node.module.mentions(*_NAMES):
        return None
    used = [definition_of(repo, each) for each in used_before(repo, route.router, route.node, route.path)]
    for choice in (choice for each in used if _checks_csrf(repo, each) for choice in _skipping_parts(each)):
        named = (definition_of(repo, each) for each in choice.find(ir.Name))
        is_prefix = "startsWith" in choice.text
        for literal in (literal for each in (choice, *named) for literal in each.find(ir.Literal)):
            path = string_of(literal) or ""
            if path == route.path or (is_prefix and path[1:] and route.path.startswith(path)):
                return literal
    return None


def csrf_in_force(repo: Repo, route: Route) -> Node | None:
    """Its own protection, or the middleware above it."""
    is_mounted = route.router is not None and route.node.module.mentions(*_NAMES)
    above = used_before(repo, route.router, route.node, route.path or "") if route.router and is_mounted else []
    return csrf_protection(route) or next((each for each in above if _checks_csrf(repo, each)), None)


def _checks_csrf(repo: Repo, middleware: Node) -> bool:
    """By its text, or by that of a call which made something that it names."""
    made = (definition_of(repo, each) for each in middleware.find(ir.Name, deep=True))
    return any(_ON.search(each.text) for each in (middleware, *(each for each in made if isinstance(each, ir.Call))))


def _skipping_parts(middleware: Node) -> list[Node]:
    """The tests under which it only calls `next()`, and the options that list what it leaves out."""
    arms = [(each.test, each.then) for each in middleware.find(ir.If, deep=True)]
    choices = [each.operands for each in middleware.find(ir.Op, deep=True) if each.operator == "?:"]
    tests = [
        test
        for test, arm, *_ in (*arms, *choices)
        if [call.name for call in arm.find(ir.Call)] == ["next"] and "!" not in test.text
    ]
    options = [each for each in middleware.find(ir.Field) if _LEAVES_OUT.search(each.key or "")]
    return [
        *tests,
        *options,
        *(each for call in middleware.find(ir.Call) if call.name == "unless" for each in call.args),
    ]


def csrf_exempted_views(repo: Repo, module: ir.Module) -> dict[ir.Call, Node]:
    """Each `csrf_exempt(view)`, as in a table of URLs, with the function or class that it exempts."""
    found = {}
    for call in module.find(ir.Call, deep=True) if module.holds(b"exempt(") else ():
        if call.args and _OFF.search(dotted(call.callee)):
            view = call.args[0]
            found[call] = definition_of(repo, view.receiver or view if isinstance(view, ir.Call) else view)
    return found


def csrf_switch(module: ir.Module) -> Node | None:
    """The setting that turns the check off for a whole application, outside development and tests."""
    if not module.is_python or not module.holds(b"WTF_CSRF_ENABLED", b"SessionMiddleware"):
        return None
    assigns = module.find(ir.Assign, deep=True)
    settings = [each for each in assigns if _SWITCH.fullmatch(each.text)]
    if not module.mentions(b"csrfview", b"csrfmiddleware"):
        lists = (each for each in assigns if dotted(each.target) == "MIDDLEWARE" and each.operator == "=")
        settings += [each for each in lists if "AuthenticationMiddleware" in each.text]
    lasting = (each for each in settings if not each.enclosing(ir.If))
    return next((each for each in lasting if not _STAGE.search(f"{module.path} {symbol_of(each)}")), None)


def csrf_disarmed_login(repo: Repo, route: Route) -> Node | None:
    """A session login that its REST framework view lists, and whose `enforce_csrf` is overridden to do nothing."""
    view = route.router
    listed = declared_members(view).get("authentication_classes", []) if isinstance(view, ir.Class) else []
    for name in (name for each in listed if each.value for name in each.value.find(ir.Name)):
        login = definition_of(repo, name)
        hooks = declared_members(login).get("enforce_csrf", []) if isinstance(login, ir.Class) else []
        if any(isinstance(each.site, ir.Function) and not each.site.find(ir.Call) for each in hooks):
            return name
    return None
