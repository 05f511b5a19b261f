"""The whole path at which a route is served. It searches the repository."""

from __future__ import annotations

from bughunt.concepts.routes.declared import applied_name, entries
from bughunt.concepts.routes.registered import path_text
from bughunt.concepts.routes.route import Route
from bughunt.facts.routes.mounts import joined, mount_of
from bughunt.facts.routes.procedures import procedure_name
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir

_VIEW_SET_METHODS = (("GET", "POST"), ("GET", "PUT", "PATCH", "DELETE"))


def full_path(repo: Repo, route: Route) -> str:
    if route.is_procedure:
        return procedure_name(repo, route.node) or route.name
    if route.is_socket:
        return route.name
    language = route.node.module.language
    own = route.path or _class_setting(repo, route, "view_defaults", "route_name") or _action_path(repo, route)
    if pattern := _named_paths(repo, route.framework, language).get(own):
        return joined(pattern)
    prefix = mount_of(repo, route).prefix or _class_setting(repo, route, "route", "rule")
    everywhere = _global_prefix(repo, route.framework, language)
    return joined(everywhere, prefix, own) if prefix or everywhere else route.path or route.name


def addresses_of(repo: Repo, route: Route) -> list[tuple[str, str]]:
    """Its methods and path. A generic view set has two such: for the collection, and for one of its objects."""
    path, methods = full_path(repo, route), route.method.split(",")
    bases = route.node.bases if isinstance(route.node, ir.Class) else ()
    if not any(applied_name(each).endswith("ViewSet") for each in bases):
        return [(route.method, path)]
    on_all, on_one = ([each for each in methods if each in kept] for kept in _VIEW_SET_METHODS)
    return [(",".join(on_all), path), (",".join(on_one), f"{path.rstrip('/')}/<pk>")]


def _class_setting(repo: Repo, route: Route, decorator: str, keyword: str) -> str:
    decorators = route.handler.owner.decorators if route.handler.owner else ()
    given = (each.argument(0, keyword) for each in decorators if isinstance(each, ir.Call) and each.name == decorator)
    return next(filter(None, (path_text(repo, each) for each in given)), "")


def _action_path(repo: Repo, route: Route) -> str:
    """What a view set's extra action adds to the set's path."""
    call = route.node
    detail = call.argument(None, "detail") if isinstance(call, ir.Call) and applied_name(call) == "action" else None
    if detail is None or not isinstance(call, ir.Call):
        return ""
    name = path_text(repo, call.argument(None, "url_path")) or route.handler.name
    return f"<pk>/{name}" if detail.text == "True" else name


@memoised
def _named_paths(repo: Repo, framework: str, language: Language) -> dict[str | None, str | None]:
    """The pattern of each route name, where views give only the name."""
    calls = _calls_listed(repo, framework, language, "names_paths")
    return {path_text(repo, each.argument(0, "name")): path_text(repo, each.argument(1, "pattern")) for each in calls}


@memoised
def _global_prefix(repo: Repo, framework: str, language: Language) -> str:
    calls = _calls_listed(repo, framework, language, "global_prefixes")
    return next(filter(None, (path_text(repo, each.argument(0)) for each in calls)), "")


def _calls_listed(repo: Repo, framework: str, language: Language, key: str) -> list[ir.Call]:
    names = [name for model, name in entries(repo, language, key) if model == framework]
    modules = filter(None, (repo.module(path) for name in names for path in repo.mentioning(name, language)))
    return [call for module in modules for call in module.find(ir.Call, deep=True) if call.name in names]
