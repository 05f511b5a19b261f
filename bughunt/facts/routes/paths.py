"""The whole path at which a route is served. It searches the repository."""

from __future__ import annotations

from bughunt.concepts.routes.declared import applied_name, entries
from bughunt.concepts.routes.generic import inherited_actions
from bughunt.concepts.routes.registered import path_text
from bughunt.concepts.routes.route import Route
from bughunt.facts.routes.mounts import joined, mount_of
from bughunt.facts.routes.procedures import procedure_name
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir

_ON_ONE_OBJECT = ("retrieve", "update", "partial_update", "destroy")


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
    """Its methods and path. A view set's actions have two paths: the collection's, and one object's."""
    path, view = full_path(repo, route), route.router
    if route.node is view and isinstance(view, ir.Class):
        actions = inherited_actions(repo, view)
    else:
        is_action = route.node is route.handler and route.handler.name in _ON_ONE_OBJECT and path != route.name
        actions = {route.handler.name: route.method} if is_action and route.framework == "django" else {}
    by_path: dict[str, list[str]] = {}
    for action in sorted(actions, key=_ON_ONE_OBJECT.__contains__):
        by_path.setdefault(f"{path.rstrip('/')}/<pk>" if action in _ON_ONE_OBJECT else path, []).append(actions[action])
    return [(",".join(methods), each) for each, methods in by_path.items()] or [(route.method, path)]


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
