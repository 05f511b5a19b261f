from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    ir,
    quoted,
    rule,
)
from bughunt.api.routes import (
    Route,
    caller_in,
    changes_in,
    csrf_exemption,
    csrf_protection,
    is_open_by_design,
    own_guards,
    routes,
    siblings_of,
    uses_tokens,
)

_NO_FORM_SENDS = frozenset({"PUT", "PATCH", "DELETE"})
_SESSION = Pattern(r"user|session|login|permission|staff|admin|auth(?!ori)")


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=routes)
def csrf_unprotected_write(route: Route, repo: Repo) -> Iterator[Finding]:
    """A write that trusts the session cookie has no CSRF protection.

    Why it breaks: the browser attaches the cookie to a form that any other site submits, so that site acts as the user.

    Fires on: a route that knows its caller and changes data, and is exempted (`csrf_exempt`, `csrf.exempt`,
    `require_csrf=False`), or lacks the CSRF middleware that all its sibling writes have.

    Quiet on: routes authenticated by a token or a signature; webhooks; routes that never ask who calls. A method that
    no form can send is low: it takes a lax CORS policy too.
    """
    if route.is_read or route.is_socket or route.framework in ("trpc", "graphene") or csrf_protection(route):
        return
    exemption = csrf_exemption(route)
    protected = [] if exemption else _siblings_protections(repo, route)
    if not (exemption or protected) or is_open_by_design(repo, route) or uses_tokens(repo, route):
        return
    signs = [caller_in(repo, route.handler.body), *(guard.node for guard in own_guards(repo, route))]
    knows_caller = any(each and _SESSION.search(each.text) for each in signs)
    if not knows_caller or not (route.is_write or changes_in(repo, route.handler)):
        return
    if exemption:
        fault, remedy = f"is exempted from CSRF checks by {quoted(exemption)}", "remove the exemption"
    else:
        fault, remedy = f"lacks the CSRF check of the other {len(protected)} writes", f"add {quoted(protected[0])}"
    yield Finding(
        exemption or route.node,
        bug=f"{route.label} acts for the logged-in user, and {fault}",
        trigger=f"a logged-in user opens another site, whose hidden form submits to {route.label}: "
        "the change is made in their name",
        remedy=f"{remedy}, and send the CSRF token from the page that submits to {route.label}",
        subject=route.label,
        related=[(each, "a sibling's protection") for each in protected[:3]],
        severity=Severity.LOW if _NO_FORM_SENDS.issuperset(route.method.split(",")) else None,
    )


def _siblings_protections(repo: Repo, route: Route) -> list[ir.Node]:
    """Empty unless every other write that relies on cookies has its own, and there are two or more."""
    writes = [each for each in siblings_of(repo, route) if each.is_write]
    found = list(filter(None, map(csrf_protection, writes)))
    others = (each for each in writes if not csrf_protection(each))
    is_habit = len(found) >= 2 and all(uses_tokens(repo, each) or is_open_by_design(repo, each) for each in others)
    return found if is_habit else []
