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
    Route,
    check_of_alternative,
    check_of_companion,
    is_exempt,
    is_in_plain_sight,
    mention_of,
    reaches_of,
    routes,
    untied_id,
)


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=routes)
def checked_id_differs(route: Route, repo: Repo) -> Iterator[Finding]:
    """One id from the request is checked, and another is used.

    Why it breaks: the client chooses both ids, so it passes the check with an object of its own and names
    someone else's in the other.

    Fires on: an id checked from the path and the same id used, or stored, from the body; a child fetched by its bare
    id after only its parent was checked; an id that is checked only when another is absent, but used
    either way.

    Quiet on: a child that is looked up within its parent, or compared with it; ids that are each checked; a query
    that is kept to the caller's rows. It is low when the handler compares what it fetched.
    """
    reaches = reaches_of(repo, route)
    if len(reaches) < 2 or is_exempt(repo, route):
        return
    reported: set[ir.Call] = set()
    for reach in reaches:
        behind = check_of_alternative(repo, route, reach)
        found = behind or check_of_companion(repo, route, reach)
        if found and found.use not in reported and not untied_id(repo, route):
            use, checked, guard = found
            reported.add(use)
            used = reach.long_key if checked.endswith(reach.key) else reach.key
            yield Finding(
                mention_of(repo, use, reach),
                bug=f"{route.label} checks `{checked}`, but `{dotted(use.callee)}` acts on the unchecked `{used}`",
                trigger=f"send one's own `{checked}` with someone else's `{used}`: the check passes and theirs is used",
                remedy=f"check `{used}` on every path that uses it, or take it from the object that was checked",
                subject=f"{route.label} {reach.key}",
                related=[(guard.node, "the check")],
                severity=None if behind or is_in_plain_sight(repo, route, reach) else Severity.LOW,
            )
