from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    quoted,
    rule,
)
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import (
    Level,
    Route,
    action_branches,
    all_routes,
    guard_of_get_branch,
    guard_of_read_alone,
    is_in_admin_area,
    is_in_body,
    lowered_from_read,
    only_submits,
    passes_on_rights,
    reaches_of,
    ties_of,
    works_for_caller,
)

_SHOWS_PAGE = Pattern(r"render\w*|send|TemplateResponse")


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=all_routes)
def write_weaker_than_read(route: Route, repo: Repo) -> Iterator[Finding]:
    """A write lacks the guard of the read on the same path.

    Why it breaks: the page or record is hidden from a caller who can still change it, since the write is a request
    of its own and needs no visit to the page.

    Fires on: a POST, PUT, PATCH or DELETE with nothing in place of a check that the GET of the same path, or of
    the same resource class, always makes; one that gives that check a lesser role; a view that makes its check only
    in its GET branch. It is low when the write works for its caller, and so may keep to that caller's data.
    In a grown project, it is low unless the GET has middleware that the POST of the page's actions lacks, and
    that POST hands the caller's rights to nothing.

    Quiet on: a write with a check or an unknown wrapper of its own; a POST that only adds to a list which few may
    read, such as feedback or sign-ups; a write that is scoped to the caller's own rows.
    """
    found = guard_of_read_alone(repo, route)
    lowered = None if found else lowered_from_read(repo, route)
    found = found or lowered
    if found is None:
        yield from _in_one_view(repo, route)
        return
    read, guard = found
    if guard.level > Level.LOGIN and only_submits(repo, route):
        return
    if guard.level is Level.PERMISSION and is_in_body(read, guard) and reaches_of(repo, read):
        ties = [ties_of(repo, route, reach) for reach in reaches_of(repo, route)]
        if not ties or any(each.scopes or each.checks or each.is_handed_on for each in ties):
            return  # The read checks an object, which the write ties to the caller in its own way.
    may_be_own = not (lowered or is_in_admin_area(route)) and works_for_caller(repo, route)
    is_pages_form = not is_in_body(read, guard) and _is_page(read) and bool(action_branches(repo, route))
    is_pages_form = is_pages_form and not passes_on_rights(repo, route)
    is_firm = is_pages_form or (not may_be_own and is_in_full_sight(repo, route.node))
    label = quoted(guard.node) if lowered else guard.label
    yield Finding(
        route.node,
        bug=f"{read.label} demands {label}, but {route.label} does not",
        trigger=f"a caller whom {label} keeps from reading sends {route.label} directly, and the change is made",
        remedy=f"guard {route.label} with {label} too, or with something stricter",
        subject=route.label,
        related=[(guard.node, "the read's guard")],
        severity=None if is_firm else Severity.LOW,
    )


def _in_one_view(repo: Repo, route: Route) -> Iterator[Finding]:
    if found := guard_of_get_branch(repo, route):
        guard, call = found
        yield Finding(
            call,
            bug=f"{route.label} checks {guard.label} only for GET, and `{dotted(call.callee)}` writes without it",
            trigger=f"a caller whom {guard.label} keeps from the page posts to {route.label}, and the change is made",
            remedy=f"check {guard.label} above the test of the method",
            subject=route.label,
            related=[(guard.node, "the read's guard")],
            severity=None if is_in_full_sight(repo, call) else Severity.LOW,
        )


def _is_page(read: Route) -> bool:
    return any(_SHOWS_PAGE.fullmatch(call.name) for call in read.handler.find(ir.Call, deep=True))
