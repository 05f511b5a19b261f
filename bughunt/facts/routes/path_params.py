"""The path parameters that a handler reads, against those that its route declares."""

from __future__ import annotations

import re
from functools import cache

from bughunt.concepts.failures.handlers import is_logging
from bughunt.concepts.routes.declared import entries
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.mounts import mount_of
from bughunt.facts.routes.paths import full_path
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_ADD_PARAMETERS = ("restify", "lambert-server")
"""The first can merge the query and the body into them, and the second turns on `mergeParams` for every router."""
_FOLDER_PARAMETER = Pattern(r"/[\[{#:$_](\w+)")


def undeclared_params(repo: Repo, route: Route) -> dict[str, ir.Node]:
    """Each one that is read with no fallback and that nothing supplies. Only for a handler written at its one path."""
    handler, path, router, call = route.handler, route.path, route.router, route.node
    holder = dict(entries(repo, call.module.language, "path_params")).get(route.framework)
    if not (holder and path and router and handler.params) or "*" in path:
        return {}
    if not isinstance(call, ir.Call) or isinstance(call.args[0], ir.List | ir.Call):
        return {}
    if handler.module is not call.module or not call.contains(handler):
        return {}
    if any(depends_on(repo, package, call.module.path) for package in _ADD_PARAMETERS):
        return {}
    return {
        name: node
        for name, node in _keys_read(handler, holder).items()
        if f":{name}" not in path and not _may_be_supplied(repo, route, router, holder, name)
    }


def _keys_read(handler: ir.Function, holder: str) -> dict[str, ir.Node]:
    variable = variable_of(handler.params[0].target)
    found: dict[str, ir.Node] = {}
    for params in (each.parent for each in variable.uses) if variable else ():
        user = params.parent if isinstance(params, ir.Member) and params.name == holder else None
        if isinstance(user, ir.Member) and not (
            isinstance(user.parent, ir.Op) and user.parent.operator in ("or", "??")
        ):
            if user.name not in found or is_logging(found[user.name].statement):
                found[user.name] = user
        elif isinstance(user, ir.Assign) and user.value is params and isinstance(user.target, ir.Record):
            found |= {each.key: each for each in user.target.fields if each.key and isinstance(each.value, ir.Name)}
    return found


@cache
def _keys_assigned(module: ir.Module, holder: str) -> set[str]:
    return set(re.findall(rf"{holder}\.(\w+)\s*=[^=]", module.text))


def _may_be_supplied(repo: Repo, route: Route, router: ir.Node, holder: str, name: str) -> bool:
    """By a mount's path, by a folder such as `[id]` that a loader turns into one, or by code that assigns it."""
    if name in _FOLDER_PARAMETER.regex.findall(route.node.module.path):
        return True
    created, options = definition_of(repo, router), entries(repo, router.module.language, "inherits_params_with")
    if any(option in created.text for _, option in options) or name in _keys_assigned(route.node.module, holder):
        return True
    if not isinstance(created, ir.Call) and (dotted(router) != "app" or variable_of(router)):
        return True  # The router is made elsewhere, or is a plugin's, under a prefix of its own.
    if any(f"{holder}.{name} =" in definition_of(repo, each).text for each in route.wrappers):
        return True
    return route.framework not in dict(options) and f":{name}" in full_path(repo, route)


def is_loaded_unseen(repo: Repo, route: Route) -> bool:
    """Whether it declares no parameter, on a router that no mount is seen for: a loader may well give it some."""
    can_inherit = route.framework in dict(entries(repo, route.node.module.language, "inherits_params_with"))
    return can_inherit and ":" not in (route.path or "") and not mount_of(repo, route).prefix
