from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    rule,
    words,
)
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import (
    Level,
    Route,
    caller_in,
    changes_in,
    guards_of,
    is_exempt,
    missing_guard,
    reaches_of,
    routes,
    siblings_of,
    stems_from,
    strongest,
    unread_wrappers,
    untied_id,
)

_OWNERS = frozenset({"user", "owner", "author", "customer"})
_PERSONS = frozenset({"user", "session", "me", "viewer"})


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=routes)
def owner_from_client(route: Route, repo: Repo) -> Iterator[Finding]:
    """The client names the user that a record belongs to, and nobody asks who the client is.

    Why it breaks: the caller can put any user's id there, and so acts in that user's name.

    Fires on: a record's `user`, `owner` or `author` set from a user id in the request, in a route with no permission
    check that never reads its caller, while other routes of the file do. In a grown project, it is low for an HTTP
    route that asks for no login.

    Quiet on: admin and permission-guarded routes, which assign on purpose; a route that compares the id with
    the caller; a field of the answer, which is never stored.
    """
    handler = route.handler
    claimed = [
        reach for reach in reaches_of(repo, route) if reach.subject in _OWNERS and words(reach.key)[0] in _OWNERS
    ]
    if not claimed or route.is_read or caller_in(repo, handler.body) or is_exempt(repo, route):
        return
    changes = changes_in(repo, handler)
    stored = (each for each in handler.find(ir.Assign) if any(each.end <= change.call.start for change in changes))
    settings = [(each.target.name, each.value, each) for each in stored if isinstance(each.target, ir.Member)]
    created = [change.call for change in changes if change.kind == "insert"]
    fields = [(each.key, each.value, each) for call in created for each in call.find(ir.Field)]
    for name, value, node in (*settings, *fields):
        is_owner = words(name or "") in [(word, *end) for word in _OWNERS for end in ((), ("id",))]
        reach = next((each for each in claimed if is_owner and value and stems_from(repo, value, each)), None)
        knowing = [each for each in siblings_of(repo, route) if _reads_user(repo, each)] if reach else []
        if reach is None or not knowing or untied_id(repo, route) or missing_guard(repo, route):
            continue
        if strongest(guards_of(repo, route)) <= Level.LOGIN and not unread_wrappers(repo, route):
            yield Finding(
                node,
                bug=f"{route.label} sets `{name}` from the client's `{reach.key}` "
                f"and never asks who calls, as {knowing[0].label} does",
                trigger=f"send {route.label} another user's `{reach.key}`: the record becomes theirs",
                remedy=f"take `{name}` from the caller, or refuse a `{reach.key}` that is not the caller's",
                subject=f"{route.label} {name}",
                related=[(handler, "the handler"), (knowing[0].node, "this route reads its caller")],
                severity=None if _is_for_users(repo, route) else Severity.LOW,
            )
            return


def _is_for_users(repo: Repo, route: Route) -> bool:
    """An HTTP route with no login may be another service's way in, which is told whom it acts for."""
    return route.method == "MUTATION" or bool(strongest(guards_of(repo, route))) or is_in_full_sight(repo, route.node)


def _reads_user(repo: Repo, route: Route) -> bool:
    """Whether its caller is a person. A service that another service calls is told whom it acts for."""
    caller = caller_in(repo, route.handler.body)
    return caller is not None and not _PERSONS.isdisjoint(words(dotted(caller)))
