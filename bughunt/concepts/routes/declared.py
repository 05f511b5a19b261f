"""Routes that a declaration makes: a decorator, a method's name, a view's signature, or a file's place."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from bughunt.concepts.routes.registered import path_text, unwrapped
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import explicit_params, libraries
from bughunt.resolve.imports import imported_path
from bughunt.resolve.members import exported
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, lineage, member_bindings
from bughunt.resolve.variables import variable_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

Entry = Mapping[str, Any]
_SUPPLIED_NAME = Pattern(
    r"_?(request|req|resp?|response|info|root|parent|sid|environ|websocket|context|ctx|next|auth_(subject|context))|_"
)
_SUPPLIED_TYPE = Pattern(
    r"Depends\(|Security\(|Request\b|Response\b|WebSocket|BackgroundTasks|Session|Dep\b|Current|Authenticated"
)
_NAMED_DEPENDENCY = Pattern(r"Dep$|Current|Authenticated|User$|^Authori[sz]e[A-Z]", re.NOFLAG)
_GROUP = Pattern(r"/\(\w[^/]*\)(?=/|$)")
_GUARD_KEYWORDS = ("dependencies", "decorators", "permission_classes", "permission")
_INJECTORS = ("Depends", "Security")


@memoised
def entries(repo: Repo, language: Language, key: str) -> list[tuple[str, Any]]:
    """What the models of a language list under a key, each with its model's name."""
    found = [(each.name, each.data.get(key, [])) for each in libraries(repo, "routes") if each.language is language]
    return [(name, entry) for name, value in found for entry in (value if isinstance(value, list) else [value])]


def applied_name(node: Node) -> str:
    """`login_required` for `auth.login_required` and for `login_required(url)`."""
    return dotted(node.callee if isinstance(node, ir.Call) else node).rpartition(".")[2]


def declared_routes(repo: Repo, function: ir.Function) -> list[Route]:
    if found := [route for each in function.decorators if (route := _decorated(repo, function, each))]:
        registering = {route.node for route in found}
        for at, route in enumerate(found):
            route.is_alias = any(each.method == route.method for each in found[:at])
            is_ordered = function.is_python and not route.is_found_by_name
            running = [each for each in function.decorators if each.start > route.node.start or not is_ordered]
            route.wrappers = [*route.wrappers, *(each for each in running if each not in registering)]
        return found
    route = _method(repo, function, function.owner) if function.owner else _view_function(repo, function)
    return [route] if route else []


def _decorated(repo: Repo, function: ir.Function, decorator: Node) -> Route | None:
    name = applied_name(decorator)
    for framework, entry in entries(repo, function.home.language, "decorators"):
        if name in entry["names"] and _fits(decorator, entry):
            call = decorator if isinstance(decorator, ir.Call) else ir.Call(decorator, [])
            listed = call.argument(entry.get("methods_position"), entry.get("methods_keyword", ""))
            other = call.argument(None, entry.get("other_methods_keyword", ""))
            listed = listed or (other if isinstance(other, ir.List) else None)
            methods = [str(each.value).upper() for each in listed.find(ir.Literal)] if listed else []
            method = ",".join(methods) or ("ANY" if listed or name == "All" else entry.get("method", name.upper()))
            path = path_text(
                repo, call.argument(None if "methods_position" in entry else 0, entry.get("path_keyword", "path"))
            )
            if framework == "fastapi" and function.home.holds(b"flask"):
                framework = "flask"  # Both spell it `@app.get`.
            route = Route(decorator, function, framework, method, path)
            route.router = call.receiver or (decorator.base if isinstance(decorator, ir.Member) else function.owner)
            if "needs_keyword" in entry:
                route.router = function.owner  # In `@decorators.action`, the receiver is only a module.
            elif entry.get("is_listed_by_name"):
                route.router = None
            route.is_found_by_name = isinstance(route.router, ir.Class) or entry.get("is_listed_by_name", False)
            route.wrappers = [*(guard_keywords(call) or _default_guards(function)), *_dependencies(repo, function)]
            own = _client_params(function, entry.get("parameters", ()))
            route.client_params = [param for param in own if param.annotation not in route.wrappers]
            return route
    return None


def added_route(repo: Repo, call: ir.Call) -> Route | None:
    """`app.add_url_rule(path, name, view)` and `config.add_view(view, route_name=…)`, for a plain function."""
    adders = entries(repo, call.module.language, "views_added_by")
    framework = next((model for model, name in adders if name == call.name), None)
    given = (*call.args, *(each.value for each in call.keywords)) if framework else ()
    views = (definition_of(repo, each) for each in given if isinstance(each, ir.Name | ir.Member))
    view = next((each for each in views if isinstance(each, ir.Function)), None)
    if framework is None or view is None:
        return None
    listed = call.argument(None, "methods") or call.argument(None, "request_method")
    methods = ",".join(str(each.value).upper() for each in listed.find(ir.Literal)) if listed else ""
    path = path_text(repo, call.argument(None, "route_name") or call.argument(0, "rule"))
    route = Route(call, view, framework, methods or ("ANY" if framework == "pyramid" or listed else "GET"), path)
    route.router, route.is_found_by_name = call.receiver, True
    route.wrappers = [*guard_keywords(call), *view.decorators, *_dependencies(repo, view)]
    route.client_params = [param for param in _client_params(view, "all") if param.annotation not in route.wrappers]
    return route


def _fits(decorator: Node, entry: Entry) -> bool:
    call = decorator if isinstance(decorator, ir.Call) else None
    receiver, needed = dotted(call.callee if call else decorator).rpartition(".")[0], entry.get("receiver")
    if "needs_keyword" in entry:
        return call is not None and call.argument(None, entry["needs_keyword"]) is not None
    if isinstance(needed, str):
        return re.search(needed, receiver) is not None
    if needed:
        first = string_of(call.argument(0)) if call else None
        has_path = call is not None and bool(call.argument(0, "path") or call.argument(None, "rule"))
        return has_path and receiver not in ("", "mock", "unittest.mock") and (not first or first[0] == "/")
    return call is not None


def guard_keywords(call: ir.Call) -> list[Node]:
    """The `dependencies=[…]`, `permission_classes=[…]` and `permission=…` of a route, a router or a mount."""
    fields = [each for each in call.keywords if each.key in _GUARD_KEYWORDS]
    return [item for each in fields for item in (each.value.items if isinstance(each.value, ir.List) else [each])]


def _default_guards(method: ir.Function) -> list[Node]:
    """The guard keywords of its class's decorators, which hold for each view that names none of its own."""
    decorators = method.owner.decorators if method.owner else ()
    return [guard for each in decorators if isinstance(each, ir.Call) for guard in guard_keywords(each)]


def _dependencies(repo: Repo, function: ir.Function) -> Iterator[Node]:
    for param in function.params if function.is_python else ():
        injected = [call for call in param.find(ir.Call) if call.name in _INJECTORS]
        alias = None if injected else param.annotation
        if alias and (_NAMED_DEPENDENCY.search(alias.name) or injected_by_alias(repo, alias)):
            yield alias
        yield from injected


def injected_by_alias(repo: Repo, annotation: ir.TypeRef) -> list[ir.Call]:
    """The `Depends(…)` in `Me = Annotated[User, Depends(…)]`, wherever `Me` is defined."""
    module = annotation.module
    may_be_alias = annotation.name[:1].isupper() and module.holds(b"Annotated[", b"fastapi")
    for binding in member_bindings(repo, module, annotation.name) if may_be_alias else ():
        site = binding.site
        source = imported_path(repo, module, site.source) if isinstance(site, ir.Import) else None
        if source and isinstance(site, ir.Import) and "Annotated[" in repo.text(source):
            values = [each.value for each in member_bindings(repo, repo.module(source), site.member or "")]
        else:
            values = [binding.value]
        return [call for value in values if value for call in value.find(ir.Call) if call.name in _INJECTORS]
    return []


def _client_params(function: ir.Function, which: str | list[str]) -> list[ir.Param]:
    params = explicit_params(function)
    if which == "all":
        return [p for p in params if not _SUPPLIED_NAME.fullmatch(p.name) and not _is_supplied(p)]
    return [p for p in params if any(applied_name(each) in which for each in p.decorators)]


def _is_supplied(param: ir.Param) -> bool:
    return any(part and _SUPPLIED_TYPE.search(part.text) for part in (param.annotation, param.default))


def _method(repo: Repo, function: ir.Function, owner: ir.Class) -> Route | None:
    for framework, entry in entries(repo, function.home.language, "classes") if owner.bases else ():
        method, path = _handled_by(function.name, entry)
        needed = entry.get("needs_parameter") if method else None
        names = [param.name.lstrip("_") for param in function.params] if needed else []
        if not method or (needed and needed not in names) or (needed and "next" in names):
            continue
        if not any(re.search(entry["bases"], name) for name in _base_names(repo, function, owner)):
            continue
        route = Route(function, function, framework, method, path)
        route.router, route.wrappers = owner, function.decorators
        supplied = function.params[: names.index(needed)] if needed else ()
        route.client_params = [param for param in _client_params(function, "all") if param not in supplied]
        return route
    return None


def _handled_by(name: str, entry: Entry) -> tuple[str | None, str | None]:
    for prefix, method in entry.get("handler_prefixes", {}).items():
        if name.startswith(prefix):
            return method, name.removeprefix(prefix)
    if "handler_pattern" in entry and (match := re.fullmatch(entry["handler_pattern"], name, re.IGNORECASE)):
        return match[1].upper(), None
    return entry.get("handlers", {}).get(name), None


def _view_function(repo: Repo, function: ir.Function) -> Route | None:
    module = function.home
    if function.scope is not module or function.name.startswith("_"):
        return None
    for framework, entry in entries(repo, module.language, "functions"):
        signature = rf"def\s+{re.escape(function.name)}\(\s*{entry['first_parameter']}\b"
        if not module.holds(entry["first_parameter"].encode()) or not re.search(signature, function.text):
            continue
        if _call_counts(repo, module)[function.name] > 1:
            continue  # Another view calls it.
        answers = (each.value.name for each in function.find(ir.Return) if isinstance(each.value, ir.Call))
        is_placed = function.decorators and re.search(entry["path"], module.path)
        if is_placed or any(re.search(entry["returns"], name) for name in answers):
            methods = [entry["method_decorators"].get(applied_name(each)) for each in function.decorators]
            listed = (string_of(literal) for each in function.decorators for literal in each.find(ir.Literal))
            methods += [each for each in listed if each in ("GET", "POST", "PUT", "PATCH", "DELETE")]
            route = Route(function, function, framework, ",".join(filter(None, methods)) or "ANY", None)
            route.wrappers, route.client_params = function.decorators, _client_params(function, "all")
            return route
    return None


@memoised
def _call_counts(repo: Repo, module: ir.Module) -> Counter[str]:
    """By the text, so a definition counts once too."""
    return Counter(re.findall(r"(?<![\w.])(\w+)\(", module.text))


def file_routes(repo: Repo, module: ir.Module) -> Iterator[Route]:
    for framework, entry in entries(repo, module.language, "files"):
        match = re.search(entry["path"], module.path)
        for name, method in entry["exports"].items() if match else ():
            for binding in (exported(repo, module, name) or [])[-1:]:
                handler, wrappers = unwrapped(repo, binding.value or binding.site)
                if match and handler:
                    route = Route(
                        binding.site, handler, framework, method, _GROUP.regex.sub("", match["route"] or "") or "/"
                    )
                    route.wrappers, route.client_params = wrappers, handler.params[1:2] if method != "ANY" else ()
                    yield route


def server_actions(repo: Repo, module: ir.Module) -> Iterator[Route]:
    """The exported async functions of a file that opens with a directive such as "use server"."""
    for framework, directive in entries(repo, module.language, "directives"):
        if module.holds(directive.encode()) and [string_of(each) for each in module.body.statements[:1]] == [directive]:
            for function in module.find(ir.Function):
                is_exported = module.line_text(function.statement.line).startswith("export")
                if function.is_async and is_exported and isinstance(function.parent, ir.Block | ir.Assign):
                    route = Route(function, function, framework, "MUTATION", function.name)
                    route.client_params, route.is_procedure = function.params, True
                    yield route


def _base_names(repo: Repo, method: ir.Function, owner: ir.Class) -> Iterator[str]:
    """Bases in other files are read only for a method that takes a request."""
    yield from map(dotted, owner.bases)
    variables = filter(None, map(variable_of, owner.bases))
    is_local = any(isinstance(each.own[0].site, ir.Class) for each in variables)
    if is_local or any(param.name in ("request", "req") for param in method.params):
        for ancestor in lineage(repo, owner)[1:]:
            yield from map(dotted, ancestor.bases) if isinstance(ancestor, ir.Class) else ()
