from collections.abc import Iterator
from itertools import islice

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    callee_of,
    ir,
    quoted,
    rule,
)
from bughunt.api.routes import (
    Route,
    caller_in,
    changes_in,
    csrf_disarmed_login,
    csrf_exempted_views,
    csrf_exemption,
    csrf_installed_after,
    csrf_protection,
    csrf_skipped_path,
    csrf_switch,
    is_open_by_design,
    lost_csrf_check,
    own_guards,
    routes,
    routes_for_users,
    siblings_of,
    trusts_cookie,
    unread_wrappers,
    uses_tokens,
    working_calls,
)

_NO_FORM_SENDS = frozenset({"PUT", "PATCH", "DELETE"})
_USER = Pattern(r"user|session\W+(uid|account|id)\b|login|permission|staff|admin|auth(?!ori)")


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=ir.Module, is_unproven=True)
def csrf_unprotected_write(module: ir.Module, repo: Repo) -> Iterator[Finding]:
    """A write that trusts the session cookie has no CSRF protection.

    Why it breaks: the browser attaches the cookie to a form that any other site submits, so that site acts as the user.

    Fires on: a route that knows its caller and changes data, and is exempted (`csrf_exempt`, `csrf.exempt`,
    `require_csrf=False`, a path that the CSRF middleware skips, an empty `enforce_csrf`), or lacks the CSRF middleware
    that all its sibling writes have, or is registered above it, or loses it in the change. Also settings that leave
    the check off for a whole Flask or Django application, reported once.

    Quiet on: routes authenticated by a token or a signature; webhooks; routes that never ask who calls; REST framework
    views, which make their own check. It is low when no change is seen, when a wrapper may refuse the request for
    another reason, and for a method that no form can send, as that takes a lax CORS policy too.
    """
    for route in routes(repo, module):
        exemption = csrf_disarmed_login(repo, route) or csrf_exemption(route) or csrf_skipped_path(repo, route)
        yield from _unprotected(repo, route, exemption)
    for call, view in csrf_exempted_views(repo, module).items():
        for route in (each for each in routes(repo, view.module) if view in (each.handler, each.router)):
            yield from () if csrf_exemption(route) else _unprotected(repo, route, call)
    if switch := csrf_switch(module):
        exposed = (each for route in routes_for_users(repo) for each in _unprotected(repo, route, switch))
        yield from islice(exposed, 1)


def _unprotected(repo: Repo, route: Route, exemption: ir.Node | None) -> Iterator[Finding]:
    if route.is_read or route.is_socket or route.method == "MUTATION" or route.is_procedure or csrf_protection(route):
        return
    protected = [] if exemption else _siblings_protections(repo, route) or csrf_installed_after(repo, route)
    lost = None if exemption or protected else lost_csrf_check(repo, route)
    if not (exemption or protected or lost) or is_open_by_design(repo, route):
        return
    signs = [caller_in(repo, route.handler.body), *(guard.node for guard in own_guards(repo, route))]
    is_changing = bool(changes_in(repo, route.handler))
    is_posted_to = route.is_write or is_changing or "POST" in route.handler.text
    if not is_posted_to or not any(each and _USER.search(each.text) for each in signs):
        return
    if not (csrf_disarmed_login(repo, route) or trusts_cookie(repo, route)):
        return
    calls = working_calls(repo, route.handler)
    is_harmful = is_changing or any(caller_in(repo, call) and not callee_of(repo, call) for call in calls)
    is_sent_by_form = not _NO_FORM_SENDS.issuperset(route.method.split(","))
    if isinstance(exemption, ir.Assign):
        fault, remedy = f"{quoted(exemption.target)} leaves CSRF checks off", "turn the checks on"
    elif exemption:
        fault, remedy = f"is exempted from CSRF checks by {quoted(exemption)}", "remove the exemption"
    elif lost:
        fault, remedy = f"no longer has the CSRF check {quoted(lost)}", "restore that check"
    else:
        fault, remedy = (
            f"lacks the CSRF check that other writes get from {quoted(protected[0])}",
            "put that check before it",
        )
    yield Finding(
        exemption or route.node,
        bug=f"{route.label} acts for the logged-in user, and {fault}",
        trigger=f"a logged-in user opens another site, whose hidden form submits to {route.label}: "
        "the change is made in their name",
        remedy=f"{remedy}, and send the CSRF token from the page that submits to {route.label}",
        subject=route.label,
        related=[(each, "a sibling's protection") for each in protected[:3]],
        severity=None if is_harmful and is_sent_by_form and not unread_wrappers(repo, route) else Severity.LOW,
    )


def _siblings_protections(repo: Repo, route: Route) -> list[ir.Node]:
    """Empty unless every other write that relies on cookies has its own, and there are two or more."""
    writes = [each for each in siblings_of(repo, route) if each.is_write]
    found = list(filter(None, map(csrf_protection, writes)))
    others = (each for each in writes if not csrf_protection(each))
    is_habit = len(found) >= 2 and all(uses_tokens(repo, each) or is_open_by_design(repo, each) for each in others)
    return found if is_habit else []
