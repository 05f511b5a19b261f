from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    rule,
)
from bughunt.api.routes import (
    Route,
    guards_of,
    route_of,
    routes,
    strongest,
    unreached_guards,
)


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=routes)
def misplaced_guard(route: Route, repo: Repo) -> Iterator[Finding]:
    """A guard is attached where it never runs: above the route decorator, or after the handler.

    Why it breaks: decorators apply from the bottom up, so the route registers the bare function and the guard wraps a
    name that nothing calls. Middleware listed after a handler that answers is never reached.

    Fires on: a guard above `@app.route`, `@router.get` or `@socketio.on`; a guard after the handler in `router.get(…)`.

    Quiet on: guards below the route decorator; a route that another guard covers; TypeScript's decorators, whose
    order does not matter here; a decorator that only marks the function and returns it.
    """
    unreached = unreached_guards(repo, route)
    if not unreached or route_of(repo, route.handler) is not route:
        return  # Of several routes on one function, the first speaks for all.
    guard = max(unreached, key=lambda each: each.level)
    if guard.level > strongest(guards_of(repo, route)):
        place = "above the route decorator" if guard.node.is_python else "after the handler"
        yield Finding(
            guard.node,
            bug=f"{guard.label} stands {place}, so it never runs",
            trigger=f"a caller whom {guard.label} should turn away sends {route.label}, and the handler runs",
            remedy=f"move {guard.label} directly before the handler",
            subject=guard.name,
            related=[(route.node, "the handler is registered here")],
        )
