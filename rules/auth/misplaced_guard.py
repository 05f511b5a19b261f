from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    rule,
)
from bughunt.api.routes import (
    Guard,
    Route,
    all_routes,
    guards_of,
    is_evident,
    route_of,
    siblings_of,
    strongest,
    unreached_guards,
)


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=all_routes)
def misplaced_guard(route: Route, repo: Repo) -> Iterator[Finding]:
    """A guard is attached where it never runs, such as above the route decorator or after the handler.

    Why it breaks: decorators apply from the bottom up, so the route registers the bare function and the guard wraps a
    name that nothing calls. Middleware listed after a handler that answers is never reached.

    Fires on: a guard above `@app.route`, `@router.get` or `@socketio.on`; a guard after the handler in `router.get(…)`;
    a Django mixin such as `LoginRequiredMixin` listed after the view class, whose `dispatch` never calls on to it;
    REST framework's `@permission_classes` on a method or above `@api_view`, where nothing reads it; a misspelling such
    as `permissions_classes` in a view class.

    Quiet on: guards below the route decorator; a route that another guard covers; TypeScript's decorators, whose
    order does not matter here; a decorator that only marks the function and returns it; a class with its own
    `get_permissions`; `@login_required` above `@api_view`, which registers nothing.
    """
    unreached = unreached_guards(repo, route)
    if not unreached or (route.is_seen and route_of(repo, route.handler) not in (route, None)):
        return  # Of several routes on one function, the first speaks for all.
    guard = max(unreached, key=lambda each: each.level)
    earlier = (each for each in siblings_of(repo, route) if each.node.start < route.node.start)
    covering = (each for each in guards_of(repo, route) if is_evident(repo, each))
    if guard.level > strongest(covering) and all(guard not in unreached_guards(repo, each) for each in earlier):
        place, remedy = _fault(route, guard)
        yield Finding(
            guard.node,
            bug=f"{guard.label} stands {place}, so it never runs",
            trigger=f"a caller whom {guard.label} should turn away sends {route.label}, and the handler runs",
            remedy=remedy,
            subject=guard.name,
            related=[(route.node, "the handler is registered here")],
        )


def _fault(route: Route, guard: Guard) -> tuple[str, str]:
    """Where the guard stands, and the remedy."""
    if not isinstance(route.router, ir.Class):
        place = "above the route decorator" if guard.node.is_python else "after the handler"
        return place, f"move {guard.label} directly before the handler"
    if isinstance(guard.node.statement, ir.Assign):
        return f"in the misspelt `{dotted(guard.node.statement.target)}`", "name the attribute `permission_classes`"
    if guard.node in route.router.bases:
        return "after the view among the bases", f"make {guard.label} the first base of `{route.router.name}`"
    return (
        "in a decorator that only function views read",
        f"list {guard.label} in `permission_classes` of the class or `@action`",
    )
