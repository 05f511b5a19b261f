import re
from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    ir,
    quoted,
    rule,
    words,
)
from bughunt.api.failures import is_logging
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import Route, is_loaded_unseen, routes, undeclared_params


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=routes)
def undeclared_route_param(route: Route, repo: Repo) -> Iterator[Finding]:
    """A handler reads a path parameter that its route does not declare.

    Why it breaks: the value is always undefined, so a check that compares with it never fires, and a filter on it
    matches nothing or is dropped.

    Fires on: `req.params.name` or `ctx.params.name` where neither the path nor a Koa mount has `:name`. It is low when
    the value is only logged or put in an error's text, and in a grown project for an Express path with no parameter
    whose mount is not found.

    Quiet on: a router made with `mergeParams`; restify and lambert-server; a path that is computed or has a wildcard; a
    handler shared between routes; a parameter that the file assigns, that a folder such as `[id]` names, or that has a
    fallback.
    """
    undeclared = sorted(undeclared_params(repo, route).items(), key=lambda each: _is_only_told(each[1]))
    for name, node in undeclared[:1]:
        declared = ", ".join(f"`:{each}`" for each in re.findall(r":(\w+)", route.path or "")) or "no parameter"
        outcome = (
            f"{quoted(node.parent)} compares with `undefined`"
            if isinstance(node.parent, ir.Op) and node.parent.operator in ("==", "!=")
            else f"`{name}` is `undefined`"
        )
        is_unsure = is_loaded_unseen(repo, route) and not is_in_full_sight(repo, node)
        yield Finding(
            node,
            bug=f"{route.label} reads the path parameter `{name}`, but declares {declared}",
            trigger=f"on every request to {route.label}, {outcome}",
            remedy=f"add `:{name}` to the path, or read `{name}` from where the client sends it",
            subject=f"{route.label} {name}",
            related=[(each, f"`{other}` is not declared either") for other, each in undeclared[1:]],
            severity=Severity.LOW if is_unsure or _is_only_told(node) else None,
        )


def _is_only_told(param: ir.Node) -> bool:
    """In a log, or in the text of an error."""
    call = param.enclosing(ir.Call)
    is_in_text = not isinstance(param.parent, ir.Call) and call is not None and param.statement.contains(call)
    return is_logging(param.statement) or bool(is_in_text and call and "error" in words(call.name))
