"""The guards and path prefix that a route gets from the places where it is mounted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.routes.declared import applied_name, guard_keywords
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.middleware import unchained, used_before
from bughunt.concepts.routes.registered import path_text
from bughunt.concepts.routes.route import Route
from bughunt.concepts.routes.wrappers import loaded_source, wrapper_guards
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.inherited import app_wide_guards, global_guards, guards_on, names_under
from bughunt.facts.routes.next_middleware import middleware_guards
from bughunt.resolve.imports import imported_path
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import External, definition_of, lineage
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import next_call, string_of

_FACTORY = Pattern(r"^(make|create|build|get)|(?-i:Rout(er|es))$")
_NAMED_GROUP = Pattern(r"\(\?P<(\w+)>[^()]*\)")
_MAX_MOUNT_DEPTH = 4
_MAX_MOUNTING_FILES = 12


class Mount(NamedTuple):
    prefix: str = ""
    guards: tuple[Guard, ...] = ()


def mount_of(repo: Repo, route: Route) -> Mount:
    """What other files add. It searches the repository, so ask only about a real suspect."""
    if route.framework == "next":
        return Mount("", tuple(middleware_guards(repo, route)))
    if route.is_socket or route.is_procedure or route.framework == "graphene":
        return Mount()
    if route.router is not None and not isinstance(route.router, ir.Class):
        prefix, guards = _mount(repo, definition_of(repo, route.router), 0)
        return Mount(prefix, (*app_wide_guards(repo), *guards) if route.framework == "flask" else guards)
    target = route.router or route.handler
    prefix, guards = _mount(repo, target, 0) if target.is_python else Mount()
    for decorator in target.decorators:
        if isinstance(decorator, ir.Call) and decorator.name == "Controller":
            given = decorator.argument(0)
            prefix = "/" + (path_text(repo, given.get("path") if isinstance(given, ir.Record) else given) or "")
    defaults = global_guards(repo, route.framework, target.module.language)
    if defaults and _is_plain_django_view(repo, route):
        for_apis = names_under(repo, target.module.language, "api_defaults")
        defaults = [each for each in defaults if each.name not in for_apis]
    return Mount(prefix, (*defaults, *guards))


def _is_plain_django_view(repo: Repo, route: Route) -> bool:
    if not isinstance(route.router, ir.Class):
        return route.node is route.handler
    outside = [each.name for each in lineage(repo, route.router) if isinstance(each, External)]
    return bool(outside) and all(each.startswith("django.") for each in outside)


@memoised
def _mount(repo: Repo, target: Node, depth: int) -> Mount:
    """`target` is the call that creates a router, or a view's class or function."""
    own = _prefix_keyword(repo, target) if isinstance(target, ir.Call) else ""
    for call, mounted in _mountings(repo, target) if depth < _MAX_MOUNT_DEPTH else ():
        outer = _mount(repo, definition_of(repo, unchained(call.receiver)), depth + 1) if call.receiver else Mount()
        is_listed = call.receiver is None or (call.name == "register" and call.is_python)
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
    options = call.args[-1] if call.args and isinstance(call.args[-1], ir.Record) else None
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
    mounting = [f"{name}(" for name in names_under(repo, home.language, "mounts")]
    paths = [path for path in repo.mentioning(word, home.language) if path != home.path] if word else []
    paths = [path for path in paths if any(name in repo.text(path) for name in mounting)]
    paths.sort(key=lambda path: not home.path.startswith(path.rpartition("/")[0]))
    for module in filter(None, [home, *map(repo.module, paths[:_MAX_MOUNTING_FILES])]):
        for call, argument, source in _mounted_in(repo, module):
            if source is None and isinstance(target, ir.Class | ir.Function) and applied_name(argument) != word:
                continue
            if source == home.path or (source is None and _stands_for(repo, argument, target)):
                yield call, argument


def _stands_for(repo: Repo, mounted: Node, target: Node) -> bool:
    """Whether it is the router, or the function that makes it or, as a Fastify plugin, is handed it."""
    definition = definition_of(repo, mounted)
    if isinstance(target, ir.Call | ir.Name) and definition is target.function:
        return definition not in mounted.ancestors()
    while definition is not target and isinstance(definition, ir.Call) and definition.receiver:
        definition = definition.receiver  # `new Hono().get(…)` is still the router.
    return definition is target


@memoised
def _mounted_in(repo: Repo, module: ir.Module) -> list[tuple[ir.Call, Node, str | None]]:
    """Each mounting call with what it may mount, and the file that this comes from if it is loaded on the spot."""
    names = [name for name in names_under(repo, module.language, "mounts") if f"{name}(".encode() in module.source]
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
                pending += [node.callee] if _FACTORY.search(node.name) else []
            elif isinstance(node, ir.Member) and node.name == "urls":
                found.append((call, node.base, None))
            elif isinstance(node, ir.Name | ir.Member):
                found.append((call, node, None))
    return found


def _wrappers_at(call: ir.Call, mounted: Node) -> list[Node]:
    """What a mounting call puts before, or around, the thing that it mounts."""
    holders = [each for each in mounted.ancestors() if call.contains(each) and each is not call]
    listed = [*call.args, *(item for each in holders if isinstance(each, ir.List) for item in each.items)]
    before = [each for each in listed if each.end <= mounted.start and not isinstance(each, ir.Literal | ir.Template)]
    around = [each for each in holders if isinstance(each, ir.Call) and each.receiver is None]
    around = [each for each in around if each.callee is not mounted]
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
        if (string_of(call.argument(0, "rule")) or "").strip("^").count("/") or call.name == "include_router"
    ]


def guards_at(repo: Repo, call: ir.Call, mounted: Node) -> list[Guard]:
    """What the mounting file itself puts before the thing that it mounts."""
    own = [guard for each in _wrappers_at(call, mounted) for guard in wrapper_guards(repo, each)]
    return [*(guards_on(repo, call.receiver, call, _prefix_at(repo, call, mounted)) if call.receiver else ()), *own]


def written_before(repo: Repo, call: ir.Call, mounted: Node) -> set[str]:
    """The text of all that could give `guards_at` a guard. Much cheaper, as it opens no other file."""
    nodes = _wrappers_at(call, mounted)
    if call.receiver and call.is_python:
        nodes += [guard.node for guard in guards_on(repo, call.receiver, call, "")]
    elif call.receiver:
        nodes += used_before(repo, call.receiver, call, _prefix_at(repo, call, mounted))
    return {each.text for each in nodes}


def _prefix_at(repo: Repo, call: ir.Call, mounted: Node) -> str:
    others = (
        each for each in call.args if not each.contains(mounted) and (each.is_python or not isinstance(each, ir.Call))
    )
    written = next(filter(None, (path_text(repo, each) for each in others)), "") or _prefix_keyword(repo, call)
    is_regex = call.is_python and call.name in ("re_path", "url")
    written = _NAMED_GROUP.regex.sub(r"<\1>", written.strip("^$").replace("\\", "")) if is_regex else written
    return written or ("/" if is_regex or (call.name == "path" and string_of(call.argument(0)) == "") else "")
