"""The guards that a route gets from its router, its class and the settings of the whole application."""

from __future__ import annotations

from bughunt.concepts.routes.declared import applied_name, entries, guard_keywords
from bughunt.concepts.routes.denials import DENIAL
from bughunt.concepts.routes.finder import routes
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.guards import guards_in
from bughunt.concepts.routes.inert import late_mixins
from bughunt.concepts.routes.middleware import param_hooks, used_before
from bughunt.concepts.routes.route import Route
from bughunt.concepts.routes.wrappers import field_guards, wrapper_guards
from bughunt.core.pattern import Pattern
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, own_classes
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_NO_LOGIN = Pattern(r"\bnot\b.*(authenticated|logged_?in|session\b|user$)|is_anonymous|user is None")
_MAX_HOOKING_FILES = 12


def names_under(repo: Repo, language: Language, key: str) -> list[str]:
    return [name for _, name in entries(repo, language, key)]


def router_guards(repo: Repo, route: Route) -> list[Guard]:
    """Those that its own file, or its class's bases, put before it."""
    if isinstance(route.router, ir.Class):
        outer = [*_namespace_guards(repo, route.router), *_guards_by_method(repo, route.router, route.handler.name)]
        return [*outer, *_class_guards(repo, route.router)]
    if route.router is None or isinstance(route.router, ir.Record):
        return []
    if route.is_socket:
        uses = _socket_middleware(route)
        around = [each for each in route.node.ancestors() if isinstance(each, ir.Function)]
        connecting = [g for each in around for g in guards_in(repo, each, 0) if g.node.scope is each]
        connecting += _connect_guards(repo, route.node.module, dotted(route.router)) if route.node.is_python else []
        return [*(guard for call in uses for guard in wrapper_guards(repo, call.args[-1])), *connecting]
    hooked = (guard for each in param_hooks(repo, route).values() for guard in wrapper_guards(repo, each))
    return [*guards_on(repo, route.router, route.node, route.path or ""), *hooked]


def _guards_by_method(repo: Repo, view: ir.Class, method: str) -> list[Guard]:
    """`method_decorators = {"post": [login_required]}`."""
    tables = (each.value for each in declared_members(view).get("method_decorators", ()))
    return [
        guard for each in tables if isinstance(each, ir.Record) for guard in field_guards(repo, "", each.get(method))
    ]


def _namespace_guards(repo: Repo, view: ir.Class) -> list[Guard]:
    """Those of the `ns` in `@ns.route(path)` above a resource class."""
    routers = (each.receiver for each in view.decorators if isinstance(each, ir.Call) and each.name == "route")
    return [guard for each in routers if each for guard in guards_on(repo, each, view, "")]


def _socket_middleware(route: Route) -> list[ir.Call]:
    """The file's `use` calls, but for those on another namespace that takes connections there."""
    calls = route.node.module.find(ir.Call, deep=True)
    doors = [call for call in calls if call.name == "on" and string_of(call.argument(0)) == "connection"]
    own = {dotted(call.receiver) for call in doors if call.contains(route.node)}
    others = {dotted(call.receiver) for call in doors if own} - own
    return [call for call in calls if call.name == "use" and call.args and dotted(call.receiver) not in others]


@memoised
def _connect_guards(repo: Repo, module: ir.Module, server: str) -> list[Guard]:
    """python-socketio sends no event from a client whom the `connect` handler refuses."""
    events = (each for each in routes(repo, module) if each.is_socket and dotted(each.router) == server)
    doors = [each.handler for each in events if (each.path or each.handler.name) == "connect"]
    return [guard for each in doors for guard in guards_in(repo, each, 0)]


def guards_on(repo: Repo, router: Node, place: Node, path: str) -> list[Guard]:
    """What a router applies to the route or mount at `place`."""
    if place.is_python:
        return _python_router_guards(repo, definition_of(repo, router), dotted(router), place.module)
    return [guard for each in used_before(repo, router, place, path) for guard in _used_guards(repo, each)]


@memoised
def _used_guards(repo: Repo, node: Node) -> list[Guard]:
    """A router that is mounted guards only its own routes."""
    return [] if _is_router(repo, node) else wrapper_guards(repo, node)


def _is_router(repo: Repo, node: Node) -> bool:
    if isinstance(node, ir.Call) and node.name in ("routes", "allowedMethods", "mount"):
        return True
    created = definition_of(repo, node)
    return isinstance(created, ir.Call) and created.name in ("Router", "express", "Hono")


@memoised
def _class_guards(repo: Repo, owner: ir.Class) -> list[Guard]:
    language, found = owner.module.language, []
    fields = {name for _, entry in entries(repo, language, "classes") for name in entry.get("guard_fields", ())}
    hooks = set(names_under(repo, language, "class_hooks"))
    for ancestor in own_classes(repo, owner):
        late = late_mixins(repo, ancestor)
        mixins = [base for base in ancestor.bases if applied_name(base).endswith("Mixin") and base not in late]
        fields -= {"permission_required"} if late else set()  # Only the mixin would read it.
        found += [guard for each in (*ancestor.decorators, *mixins) for guard in wrapper_guards(repo, each)]
        members = {name: bindings[-1] for name, bindings in declared_members(ancestor).items()}
        if "Meta" in members and isinstance(meta := members["Meta"].site, ir.Class):
            members |= {name: bindings[-1] for name, bindings in declared_members(meta).items()}
        for name in sorted(fields.intersection(members)):
            fields.remove(name)  # The nearest class's value hides the others.
            found += field_guards(repo, name, members[name].value)
        for name in sorted(hooks.intersection(members)):
            if isinstance(hook := members[name].site, ir.Function):
                found += [guard for each in hook.decorators for guard in wrapper_guards(repo, each)]
                own = [Guard(name, hook, Level.PERMISSION)] if "permission" in name and ancestor is owner else []
                found += own or ([] if "permission" in name else guards_in(repo, hook, 0))
    return found


@memoised
def global_guards(repo: Repo, framework: str, language: Language) -> list[Guard]:
    """A setting that makes every route of a framework ask for a login."""
    markers = (marker for model, marker in entries(repo, language, "global_guards") if model == framework)
    modules = (repo.module(path) for marker in markers for path in repo.mentioning(marker, language)[:1])
    return list({guard.name: guard for each in filter(None, modules) for guard in defaults_in(repo, each)}.values())


@memoised
def app_wide_guards(repo: Repo) -> list[Guard]:
    """The hooks that ask for a login before the routes of every blueprint, however those are mounted."""
    hooks = tuple(names_under(repo, Language.PYTHON, "app_hooks"))
    paths = [path for hook in hooks for path in repo.mentioning(hook.rpartition(".")[2], Language.PYTHON)]
    modules = filter(None, map(repo.module, list(dict.fromkeys(paths))[:_MAX_HOOKING_FILES]))
    functions = (each for module in modules for each in module.find(ir.Function, deep=True))
    hooked = (each for each in functions if any(dotted(decorator).endswith(hooks) for decorator in each.decorators))
    return [Guard(each.name, each, Level.LOGIN) for each in hooked if _asks_for_login(each)]


def _asks_for_login(hook: ir.Function) -> bool:
    """Such a hook lets some paths through, so its refusal may lie deep under the test."""
    return any(_NO_LOGIN.search(each.test.text) and DENIAL.search(each.text) for each in hook.find(ir.If))


def defaults_in(repo: Repo, module: ir.Module) -> list[Guard]:
    """The file's settings that guard every route."""
    places = (
        (marker, module.source.find(marker.encode())) for marker in names_under(repo, module.language, "global_guards")
    )
    found = [Guard(marker, module.spot(at, at + len(marker)), Level.LOGIN) for marker, at in places if at >= 0]
    return [] if found and opening_default(repo, module) else found


def opening_default(repo: Repo, module: ir.Module) -> Node | None:
    """The value of such a setting, if it is a public marker."""
    markers = [each for each in names_under(repo, module.language, "global_guards") if each.encode() in module.source]
    values = (each.value for each in module.find(ir.Field) if each.key in markers) if markers else ()
    guards = (entry for _, entry in entries(repo, module.language, "guards"))
    opening = (
        tuple(name for entry in guards if entry.get("level") == "public" for name in entry["names"]) if markers else ()
    )
    items = (item for value in values for item in value.find(ir.Literal))
    return next((item for item in items if str(item.value).endswith(opening)), None)


@memoised
def _python_router_guards(repo: Repo, created: Node, spelled: str, module: ir.Module) -> list[Guard]:
    wrappers = guard_keywords(created) if isinstance(created, ir.Call) else []
    hooks = {f"{spelled}.{hook}" for hook in names_under(repo, module.language, "hooks")}
    hooked = [each for each in module.find(ir.Function) if not hooks.isdisjoint(map(dotted, each.decorators))]
    wrappers += [decorator for each in hooked for decorator in each.decorators if dotted(decorator) not in hooks]
    wrappers += [given for call in module.find(ir.Call) if dotted(call.callee) in hooks for given in call.args]
    wrapping = [guard for each in wrappers for guard in wrapper_guards(repo, each)]
    return [*wrapping, *(guard for each in hooked for guard in guards_in(repo, each, 1))]
