import re
from collections.abc import Iterator
from functools import cache

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    definition_of,
    dotted,
    ir,
    quoted,
    rule,
    variable_of,
)
from bughunt.api.routes import (
    Route,
    full_path,
    routes,
)


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=routes)
def undeclared_route_param(route: Route, repo: Repo) -> Iterator[Finding]:
    """A handler reads a path parameter that its route does not declare.

    Why it breaks: the value is always undefined, so a check that compares with it never fires, and a filter on it
    matches nothing or is dropped.

    Fires on: `req.params.name` or `ctx.params.name` where neither the path nor a Koa mount has `:name`.

    Quiet on: a router made with `mergeParams`; a path that is computed or has a wildcard; a handler shared between
    routes; a parameter that the file assigns, or that has a fallback.
    """
    handler, path = route.handler, route.path
    if route.framework not in ("express", "koa", "fastify") or not path or not route.router or not handler.params:
        return
    if not isinstance(route.node, ir.Call) or isinstance(route.node.args[0], ir.List | ir.Call) or "*" in path:
        return
    if handler.module is not route.node.module or not route.node.contains(handler):
        return
    for name, node in _params_read(handler).items():
        if f":{name}" in path or _may_be_supplied(repo, route, name):
            continue
        declared = ", ".join(f"`:{each}`" for each in re.findall(r":(\w+)", path)) or "no parameter"
        outcome = (
            f"{quoted(node.parent)} compares with `undefined`"
            if isinstance(node.parent, ir.Op)
            else f"`{name}` is `undefined`"
        )
        yield Finding(
            node,
            bug=f"{route.label} reads the path parameter `{name}`, but declares {declared}",
            trigger=f"on every request to {route.label}, {outcome}",
            remedy=f"add `:{name}` to the path, or read `{name}` from where the client sends it",
            subject=f"{route.label} {name}",
        )


def _params_read(handler: ir.Function) -> dict[str, ir.Node]:
    variable = variable_of(handler.params[0].target)
    found: dict[str, ir.Node] = {}
    for params in (each.parent for each in variable.uses) if variable else ():
        user = params.parent if isinstance(params, ir.Member) and params.name == "params" else None
        if isinstance(user, ir.Member) and not (
            isinstance(user.parent, ir.Op) and user.parent.operator in ("or", "??")
        ):
            found.setdefault(user.name, user)
        elif isinstance(user, ir.Assign) and user.value is params and isinstance(user.target, ir.Record):
            found |= {each.key: each for each in user.target.fields if each.key and isinstance(each.value, ir.Name)}
    return found


@cache
def _assigned_params(module: ir.Module) -> set[str]:
    return set(re.findall(r"params\.(\w+)\s*=[^=]", module.text))


def _may_be_supplied(repo: Repo, route: Route, name: str) -> bool:
    assert route.router is not None
    created = definition_of(repo, route.router)
    if "mergeParams" in created.text or name in _assigned_params(route.node.module):
        return True
    if not isinstance(created, ir.Call) and (dotted(route.router) != "app" or variable_of(route.router)):
        return True  # The router is made elsewhere, or is a plugin's, under a prefix of its own.
    if any(f"params.{name} =" in definition_of(repo, each).text for each in route.wrappers):
        return True
    return route.framework != "express" and f":{name}" in full_path(repo, route)
