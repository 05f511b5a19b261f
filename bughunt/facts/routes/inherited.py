"""The guards and path prefix that a route gets from its router, its class, and the places where it is mounted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.routes.declared import applied_name, entries, guard_keywords
from bughunt.concepts.routes.denials import DENIAL
from bughunt.concepts.routes.finder import routes
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.guards import Guard, field_guards, guards_in, loaded_source, wrapper_guards
from bughunt.concepts.routes.inert import late_mixins
from bughunt.concepts.routes.middleware import used_before
from bughunt.concepts.routes.registered import path_text
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.next_middleware import middleware_guards
from bughunt.resolve.imports import imported_path
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, own_classes
from bughunt.resolve.variables import variable_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, string_of

_NO_LOGIN = Pattern(r"\bnot\b.*(authenticated|logged_?in|session\b|user$)|is_anonymous|user is None")
_MAX_MOUNT_DEPTH = 4
_MAX_MOUNTING_FILES = 12


class Mount(NamedTuple):
    prefix: str = ""
    guards: tuple[Guard, ...] = ()


def _names(repo: Repo, language: Language, key: str) -> list[str]:
    return [name for _, name in entries(repo, language, key)]


def router_guards(repo: Repo, route: Route) -> list[Guard]:
    """Those that its own file, or its class's bases, put before it."""
    if isinstance(route.router, ir.Class):
        return _class_guards(repo, route.router)
    if route.router is None or isinstance(route.router, ir.Record):
        return []
    if route.is_socket:
        uses = [call for call in route.node.module.find(ir.Call, deep=True) if call.name == "use" and call.args]
        around = [each for each in route.node.ancestors() if isinstance(each, ir.Function)]
        connecting = [g for each in around for g in guards_in(repo, each, 0) if g.node.scope is each]
        connecting += _connect_guards(repo, route.node.module, dotted(route.router)) if route.node.is_python else []
        return [*(guard for call in uses for guard in wrapper_guards(repo, call.args[-1])), *connecting]
    return _guards_on(repo, route.router, route.node, route.path or "")


@memoised
def _connect_guards(repo: Repo, module: ir.Module, server: str) -> list[Guard]:
    """python-socketio sends no event from a client whom the `connect` handler refuses."""
    events = (each for each in routes(repo, module) if each.is_socket and dotted(each.router) == server)
    doors = [each.handler for each in events if (each.path or each.handler.name) == "connect"]
    return [guard for each in doors for guard in guards_in(repo, each, 0)]


def _guards_on(repo: Repo, router: Node, place: Node, path: str) -> list[Guard]:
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
    hooks = set(_names(repo, language, "class_hooks"))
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


def mount_of(repo: Repo, route: Route) -> Mount:
    """What other files add. It searches the repository, so ask only about a real suspect."""
    if route.framework == "next":
        return Mount("", tuple(middleware_guards(repo, route)))
    if route.is_socket or route.is_procedure or route.framework == "graphene":
        return Mount()
    if route.router is not None and not isinstance(route.router, ir.Class):
        prefix, guards = _mount(repo, definition_of(repo, route.router), 0)
        return Mount(prefix, (*_app_wide_guards(repo), *guards) if route.framework == "flask" else guards)
    target = route.router or route.handler
    prefix, guards = _mount(repo, target, 0) if target.is_python else Mount()
    for decorator in target.decorators:
        if isinstance(decorator, ir.Call) and decorator.name == "Controller":
            given = decorator.argument(0)
            prefix = "/" + (path_text(repo, given.get("path") if isinstance(given, ir.Record) else given) or "")
    return Mount(prefix, (*_global_guards(repo, route.framework, target.module.language), *guards))


@memoised
def _mount(repo: Repo, target: Node, depth: int) -> Mount:
    """`target` is the call that creates a router, or a view's class or function."""
    own = _prefix_keyword(repo, target) if isinstance(target, ir.Call) else ""
    for call, mounted in _mountings(repo, target) if depth < _MAX_MOUNT_DEPTH else ():
        outer = _mount(repo, definition_of(repo, call.receiver), depth + 1) if call.receiver else Mount()
        is_listed = call.receiver is None or call.name == "register"
        above = outer.prefix or (_included_at(repo, call.module, depth) if is_listed else "")
        prefix = joined(above, _prefix_at(repo, call, mounted), "" if call.argument(None, "url_prefix") else own)
        return Mount(prefix, (*outer.guards, *guards_at(repo, call, mounted)))
    return Mount(own)


@memoised
def _included_at(repo: Repo, urls: ir.Module, depth: int) -> str:
    """The path under which Django's `include("shop.urls")` puts a file of URLs."""
    is_open = urls.is_python and depth < _MAX_MOUNT_DEPTH
    name = ".".join(urls.path.removesuffix(".py").split("/")[-2:])
    paths = [path for path in repo.mentioning(name, urls.language) if path != urls.path] if is_open else []
    for module in filter(None, map(repo.module, paths[:_MAX_MOUNTING_FILES])):
        for call in module.find(ir.Call):
            if call.name == "include" and isinstance(call.parent, ir.Call) and name in call.text:
                return joined(_included_at(repo, module, depth + 1), _prefix_at(repo, call.parent, call))
    return ""


def _prefix_keyword(repo: Repo, call: ir.Call) -> str:
    options = call.args[0] if call.args and isinstance(call.args[0], ir.Record) else None
    node = call.argument(None, "prefix") or call.argument(None, "url_prefix") or (options and options.get("prefix"))
    variable = variable_of(call.parent.target) if isinstance(call.parent, ir.Assign) and not call.is_python else None
    steps = (next_call(use) for use in variable.uses) if variable and node is None else ()
    return (
        path_text(repo, node or next((each.argument(0) for each in steps if each and each.name == "prefix"), None))
        or ""
    )


def joined(*parts: str) -> str:
    pieces = [part.strip("/") for part in parts if part.strip("/")]
    return "/" + "/".join(pieces) if any(parts) else ""


def _mountings(repo: Repo, target: Node) -> Iterator[tuple[ir.Call, Node]]:
    home = target.module
    folder, _, file = home.path.rpartition("/")
    stem = file.partition(".")[0]
    word = folder.rpartition("/")[2] if stem in ("index", "__init__") else stem
    word = target.name if isinstance(target, ir.Class | ir.Function) else word
    mounting = [f"{name}(" for name in _names(repo, home.language, "mounts")]
    paths = [path for path in repo.mentioning(word, home.language) if path != home.path] if word else []
    paths = [path for path in paths if any(name in repo.text(path) for name in mounting)]
    paths.sort(key=lambda path: not home.path.startswith(path.rpartition("/")[0]))
    for module in filter(None, [home, *map(repo.module, paths[:_MAX_MOUNTING_FILES])]):
        for call, argument, source in _mounted_in(repo, module):
            if source is None and isinstance(target, ir.Class | ir.Function) and applied_name(argument) != word:
                continue
            if source == home.path or (source is None and definition_of(repo, argument) is target):
                yield call, argument


@memoised
def _mounted_in(repo: Repo, module: ir.Module) -> list[tuple[ir.Call, Node, str | None]]:
    """Each mounting call with what it may mount, and the file that this comes from if it is loaded on the spot."""
    names = [name for name in _names(repo, module.language, "mounts") if f"{name}(".encode() in module.source]
    if not names:
        return []
    found: list[tuple[ir.Call, Node, str | None]] = []
    for call in (each for each in module.find(ir.Call, deep=True) if each.name in names):
        pending = [*call.args, *(each.value for each in call.keywords if each.key == "view_func")]
        for node in pending:
            if source := loaded_source(node):
                found.append((call, node, imported_path(repo, module, source) or ""))
            elif isinstance(node, ir.List):
                pending += node.items
            elif isinstance(node, ir.Call):
                pending += [node.receiver] if node.receiver and node.name in ("routes", "as_view") else node.args
            elif isinstance(node, ir.Member) and node.name == "urls":
                found.append((call, node.base, None))
            elif isinstance(node, ir.Name | ir.Member):
                found.append((call, node, None))
    return found


@memoised
def _global_guards(repo: Repo, framework: str, language: Language) -> list[Guard]:
    """A setting that makes every route of a framework ask for a login."""
    markers = (marker for model, marker in entries(repo, language, "global_guards") if model == framework)
    modules = (repo.module(path) for marker in markers for path in repo.mentioning(marker, language)[:1])
    return list({guard.name: guard for each in filter(None, modules) for guard in defaults_in(repo, each)}.values())


@memoised
def _app_wide_guards(repo: Repo) -> list[Guard]:
    """The hooks that ask for a login before the routes of every blueprint, however those are mounted."""
    hooks = tuple(_names(repo, Language.PYTHON, "app_hooks"))
    paths = [path for hook in hooks for path in repo.mentioning(hook.rpartition(".")[2], Language.PYTHON)]
    modules = filter(None, map(repo.module, list(dict.fromkeys(paths))[:_MAX_MOUNTING_FILES]))
    functions = (each for module in modules for each in module.find(ir.Function, deep=True))
    hooked = (each for each in functions if any(dotted(decorator).endswith(hooks) for decorator in each.decorators))
    return [Guard(each.name, each, Level.LOGIN) for each in hooked if _asks_for_login(each)]


def _asks_for_login(hook: ir.Function) -> bool:
    """Such a hook lets some paths through, so its refusal may lie deep under the test."""
    return any(_NO_LOGIN.search(each.test.text) and DENIAL.search(each.text) for each in hook.find(ir.If))


def defaults_in(repo: Repo, module: ir.Module) -> list[Guard]:
    """The file's settings that guard every route."""
    places = (
        (marker, module.source.find(marker.encode())) for marker in _names(repo, module.language, "global_guards")
    )
    found = [Guard(marker, module.spot(at, at + len(marker)), Level.LOGIN) for marker, at in places if at >= 0]
    return [] if found and opening_default(repo, module) else found


def opening_default(repo: Repo, module: ir.Module) -> Node | None:
    """The value of such a setting, if it is a public marker."""
    markers = [each for each in _names(repo, module.language, "global_guards") if each.encode() in module.source]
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
    hooks = {f"{spelled}.{hook}" for hook in _names(repo, module.language, "hooks")}
    hooked = [each for each in module.find(ir.Function) if not hooks.isdisjoint(map(dotted, each.decorators))]
    wrappers += [decorator for each in hooked for decorator in each.decorators if dotted(decorator) not in hooks]
    wrapping = [guard for each in wrappers for guard in wrapper_guards(repo, each)]
    return [*wrapping, *(guard for each in hooked for guard in guards_in(repo, each, 1))]


def _wrappers_at(call: ir.Call, mounted: Node) -> list[Node]:
    """What a mounting call puts before, or around, the thing that it mounts."""
    holders = [each for each in mounted.ancestors() if call.contains(each) and each is not call]
    listed = [*call.args, *(item for each in holders if isinstance(each, ir.List) for item in each.items)]
    before = [each for each in listed if each.end <= mounted.start and not isinstance(each, ir.Literal | ir.Template)]
    around = [each for each in holders if isinstance(each, ir.Call) and each.receiver is None]
    return [*guard_keywords(call), *before, *around]


class Mounting(NamedTuple):
    """One call that puts a router or view, `mounted`, under a written path."""

    call: ir.Call
    mounted: Node
    source: str | None
    """The file that it is loaded from on the spot."""


def mountings_in(repo: Repo, module: ir.Module) -> list[Mounting]:
    last = {call: Mounting(call, node, source) for call, node, source in _mounted_in(repo, module)}
    return [
        each
        for call, each in last.items()
        if (string_of(call.args[0]) or "").strip("^").count("/") or call.name == "include_router"
    ]


def guards_at(repo: Repo, call: ir.Call, mounted: Node) -> list[Guard]:
    """What the mounting file itself puts before the thing that it mounts."""
    own = [guard for each in _wrappers_at(call, mounted) for guard in wrapper_guards(repo, each)]
    return [*(_guards_on(repo, call.receiver, call, _prefix_at(repo, call, mounted)) if call.receiver else ()), *own]


def written_before(repo: Repo, call: ir.Call, mounted: Node) -> set[str]:
    """The text of all that could give `guards_at` a guard. Much cheaper, as it opens no other file."""
    nodes = _wrappers_at(call, mounted)
    if call.receiver and call.is_python:
        nodes += [guard.node for guard in _guards_on(repo, call.receiver, call, "")]
    elif call.receiver:
        nodes += used_before(repo, call.receiver, call, _prefix_at(repo, call, mounted))
    return {each.text for each in nodes}


def _prefix_at(repo: Repo, call: ir.Call, mounted: Node) -> str:
    others = (
        each for each in call.args if not each.contains(mounted) and (each.is_python or not isinstance(each, ir.Call))
    )
    return next(filter(None, (path_text(repo, each) for each in others)), "") or _prefix_keyword(repo, call)
