from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, rule
from bughunt.api.queries import is_in_full_sight, query_of
from bughunt.api.routes import (
    Route,
    client_input_in,
    earlier_route,
    guards_of,
    is_checked_by_wrapper,
    is_exempt,
    is_guarding_reworked,
    is_in_plain_sight,
    is_plainly_untied,
    reaches_of,
    routes,
    scoped_model,
    ties_of,
    untied_id,
)

_KEYS = frozenset({"id", "pk"})


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=routes, explains=("unscoped-object-lookup",))
def scope_removed(route: Route, repo: Repo) -> Iterator[Finding]:
    """The change takes the owner or tenant out of a lookup by a client's id.

    Why it breaks: the lookup used to find only the caller's objects, and now finds anyone's.

    Fires on: a query that took both the id and the caller before the change, and now takes the id alone. In a grown
    project, it is low when the change also adds or edits guard code, to which the scope may have moved.

    Quiet on: a route that gains a guard or a check of the object; admin routes; a helper that is no longer handed
    the caller; a query that is narrowed in a new way, such as to published rows, or by any value of the server's.
    """
    before, old = repo.before, earlier_route(repo, route)
    if before is None or old is None or old.handler.text == route.handler.text or is_exempt(repo, route):
        return
    olds = {each.value.keys: each for each in reaches_of(before, old)}
    for reach in (each for each in reaches_of(repo, route) if each.value.keys in olds):
        use, was = reach.uses[0], olds[reach.value.keys]
        scope = next((each for each in ties_of(before, old, was).scopes if each.node is was.uses[0]), None)
        if scope is None or not _lost_a_filter(repo, before, was.uses[0], use) or any(ties_of(repo, route, reach, 2)):
            continue
        untied = untied_id(repo, route)
        is_modelled = scoped_model(repo, route) and is_in_full_sight(repo, route.node)
        if is_modelled or (untied and is_plainly_untied(repo, route, untied)):
            return  # Reported with the siblings as evidence.
        if is_checked_by_wrapper(repo, route, reach) or not is_in_plain_sight(repo, route, reach):
            continue
        if {each.name for each in guards_of(repo, route)} <= {each.name for each in guards_of(before, old)}:
            yield Finding(
                use,
                bug=f"`{dotted(use.callee)}` in {route.label} is no longer scoped by {scope.label}",
                trigger=f"send {route.label} the `{reach.key}` of another user's or tenant's object: it is found",
                remedy=f"scope the lookup by {scope.label} again",
                subject=f"{route.label} {reach.key}",
                severity=Severity.LOW if is_guarding_reworked(repo, route.handler) else None,
            )


def _lost_a_filter(repo: Repo, before: Repo, old: ir.Call, new: ir.Call) -> bool:
    was, now = (
        next(filter(None, (query_of(side, each) for each in call.find(ir.Call))), None)
        for side, call in ((before, old), (repo, new))
    )
    if not was or not now or was.table != now.table or now.kind == "insert" or now.has_unread_filters:
        return False
    kept = (each.value for each in now.filters if each.column not in _KEYS and each.value)
    if any(not isinstance(value, ir.Literal) and not client_input_in(repo, value) for value in kept):
        return False  # The server still narrows it, by a value that is not known as the caller.
    known = {call.name for call in old.find(ir.Call)} | {step.call.name for step in now.steps if step.role}
    is_narrowed_anew = any(call.name not in known for call in new.find(ir.Call))
    return not is_narrowed_anew and {each.column for each in now.filters} - _KEYS <= {
        each.column for each in was.filters
    }
