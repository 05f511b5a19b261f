from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import (
    OwnedRow,
    Route,
    is_in_plain_sight,
    is_plainly_untied,
    routes,
    scoped_model,
    unscoped_owned_row,
    untied_id,
)


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=routes)
def unscoped_object_lookup(route: Route, repo: Repo) -> Iterator[Finding]:
    """An object is fetched or changed by a client's id, and nothing ties it to the caller.

    Why it breaks: being logged in says who the caller is, not whose object the id names. Anyone can send
    another user's or tenant's id.

    Fires on: an id from the request that reaches a call with no owner, tenant or access check, where most other routes
    that take the same id, in the file or near it, scope or check it; or a bare lookup in a table that every other query
    nearby narrows to an owner. It is low when a fifth of those routes do without; when the id is only stored; when the
    handler compares what it fetched, catches a refusal, or passes on a per-request client such as `ctx.db`; and for a
    read of a kind of object that no other route takes. In a grown project, it is also low unless the route is a write,
    four or more others check the id outright, and here it is seen to reach a query, behind a login; or all of three or
    more check it, and this one never reads its caller; or unless the route never involves its caller, the id alone
    picks a row of a table with an owner's or tenant's column, directly or through services, and four in five of the
    routes that use that table keep to the caller's rows (for a read: all of them, and three or more).

    Quiet on: a lookup that an ownership comparison or an `authorize` call follows; an id that a scoped lookup took too;
    admin routes; a helper that reads the caller for itself; objects that no route scopes; open reads of what only
    owners may change; a route whose permission class, of the project's own, reads the same path parameter.
    """
    found = untied_id(repo, route)
    is_plain = found is not None and is_plainly_untied(repo, route, found)
    is_explained = is_plain or (is_in_full_sight(repo, route.node) and scoped_model(repo, route))
    if not is_explained and (owned := unscoped_owned_row(repo, route)):
        yield _against_its_table(route, owned)
        return
    if found is None:
        yield from _against_other_queries(repo, route)
        return
    reach, habit, basis = found
    use = reach.uses[0]
    fault = "with no access check" if basis == "access" else "with nothing that ties it to the caller"
    taken = "an id" if basis == "any" else "this id"
    whose = "an object that the caller may not use" if basis == "access" else "another user's or tenant's object"
    severity = Severity.CRITICAL if basis == "subject" else Severity.HIGH
    yield Finding(
        use,
        bug=f"{route.label} passes the client's `{reach.key}` to `{dotted(use.callee)}` {fault}; "
        f"{habit.claim(f'that take {taken}', 'check')} it, as with {habit.guard.label}",
        trigger=f"send {route.label} the `{reach.key}` of {whose}: it is {'returned' if route.is_read else 'acted on'}",
        remedy=f"check `{reach.key}` before using it, as {habit.keepers[0][0].label} does with {habit.guard.label}",
        subject=f"{route.label} {reach.key}",
        related=[*((each, f"`{reach.key}` is used here too") for each in reach.uses[1:][-1:]), *habit.evidence],
        severity=severity if is_plain else Severity.LOW,
    )


def _against_its_table(route: Route, owned: OwnedRow) -> Finding:
    (lookup, keys), column, habit = owned
    return Finding(
        lookup.call,
        bug=f"{route.label} reaches `{lookup.model}` by the client's `{keys[-1]}` alone, whatever its `{column}`; "
        f"{habit.claim('that use it', 'keep')} to the caller's rows",
        trigger=f"send {route.label} the `{keys[-1]}` of a row with another `{column}`: "
        f"it is {'returned' if route.is_read else 'acted on'}",
        remedy=f"filter by the caller's `{column}` too, as {habit.keepers[0][0].label} does",
        subject=f"{route.label} {keys[-1]}",
        related=[(lookup.query_node, "the query"), *habit.evidence],
        severity=Severity.MEDIUM if route.is_read else Severity.HIGH,
    )


def _against_other_queries(repo: Repo, route: Route) -> Iterator[Finding]:
    if found := scoped_model(repo, route):
        reach, table, filters = found
        others = f"the other {len(filters)} queries on it filter" if filters[1:] else "the other query on it filters"
        is_firm = is_in_full_sight(repo, route.node) and is_in_plain_sight(repo, route, reach)
        severity = Severity.HIGH if filters[1:] else Severity.MEDIUM
        yield Finding(
            reach.uses[0],
            bug=f"{route.label} reaches `{table}` by the client's `{reach.key}` alone; "
            f"{others} by `{filters[0].column}`",
            trigger=f"send {route.label} the `{reach.key}` of a `{table}` row with another `{filters[0].column}`",
            remedy=f"filter by the caller's `{filters[0].column}` too",
            subject=f"{route.label} {reach.key}",
            related=[(each.node, "scoped here") for each in filters[:3]],
            severity=severity if is_firm else Severity.LOW,
        )
