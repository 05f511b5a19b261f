from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.routes import Level, Route, all_routes, is_plain_omission, missing_guard, own_guards, strongest


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=all_routes)
def missing_sibling_check(route: Route, repo: Repo) -> Iterator[Finding]:
    """A route lacks the login, permission or admin check that its siblings make.

    Why it breaks: where each handler must ask for its own check, the one that forgets is open to callers whom
    all the others turn away.

    Fires on: a route, procedure or socket event with no check as strong as the one that at least two siblings,
    and four in five of them, make. Siblings share a router, a socket or a base class. Under `/admin/`, one is enough.
    It is low when other siblings lack the check too; when the check is not shown to be about the caller; when the
    route has a guard or refusal of its own, works only in development, touches no stored data, or lacks a role but
    works for its caller. In a grown project, only these are more than low: a socket event; a route of the admin area
    that lacks the admin check; a route that changes or deletes by a client's id and never reads its caller, where all
    of three or more siblings make the check, and the view's own `get_object` does not fetch the row. A socket event is
    low when a test of who connects has already closed the connection to strangers, and so is a page that the
    siblings' guard redirects to.

    Quiet on: a route that a mount, base class or helper guards; login, health, setup and webhook routes, and those
    marked public; open reads beside guarded writes; a route that serves only the caller's own data or a constant; a
    comment above it such as "intentionally public".
    """
    habit = missing_guard(repo, route)
    if habit is None:
        return
    is_anonymous = not strongest(own_guards(repo, route))
    lacking = "is not an admin" if habit.guard.level is Level.ADMIN else f"would fail {habit.guard.label}"
    who = (
        "a client that has not logged in"
        if is_anonymous and habit.guard.level is Level.LOGIN
        else f"a caller who {lacking}"
    )
    such = ":" if habit.is_uniform else ", such as"
    yield Finding(
        route.node,
        bug=f"{route.label} lacks a check that {habit.claim('beside it', 'make')}{such} {habit.guard.label}",
        trigger=f"{who} {'emits' if route.is_socket else 'requests'} {route.label}, and the handler runs",
        remedy=f"guard it with {habit.guard.label}, as {habit.keepers[0][0].label} is",
        subject=route.label,
        related=habit.evidence,
        severity=None if is_plain_omission(repo, route, habit) else Severity.LOW,
    )
