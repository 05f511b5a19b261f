from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    always_before,
    callee_of,
    ir,
    is_discarded,
    rule,
)
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import (
    Branch,
    Guard,
    Level,
    Route,
    action_branches,
    changes_in,
    guards_in,
    is_check,
    is_evident,
    is_given_caller,
    method_branches,
    reaches_of,
    routes,
    stems_from,
    working_calls,
)

_OFTEN_OPEN_METHODS = ("GET", "POST")


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=routes)
def unguarded_action(route: Route, repo: Repo) -> Iterator[Finding]:
    """One action of a handler lacks the check that its other actions make.

    Why it breaks: the client picks the branch, so a branch without the check is open to everyone whom the route admits.

    Fires on: a branch on a name from the request, such as `body.action`, that changes data with no check, where
    at least two other branches, and four in five of those that change data, have one. So does the branch for
    PUT, PATCH or DELETE in a handler that serves several methods.

    Quiet on: a branch that only reads, that calls a helper which checks, or that follows the same check made above;
    refusals that are not about the caller; a branch that takes no id, where the others check the object that they take;
    a method's branch that works for its caller.
    """
    if route.is_read:
        return
    actions = action_branches(repo, route)
    branches = actions or method_branches(route)
    if len(branches) < 3:
        return
    plain = [each for each in guards_in(repo, route.handler, 0) if each.is_inline or _is_named(repo, each)]
    checked = {each: guard for each in branches for guard in reversed(plain) if each.body.contains(guard.node)}
    names = [guard.name for guard in checked.values()]
    usual = max(checked.values(), key=lambda guard: names.count(guard.name), default=None)
    if usual is None or names.count(usual.name) < 2 or not is_evident(repo, usual):
        return
    guards, changes = guards_in(repo, route.handler, 2), _commands(repo, route)
    if not actions:
        changes = [call for call in changes if not is_given_caller(repo, call)]
    enough = [guard.node for guard in guards if guard.level >= min(usual.level, Level.PERMISSION)]
    unchecked = [
        each
        for each in _subject_to(repo, route, usual, branches)
        if each.action not in _OFTEN_OPEN_METHODS
        and any(each.body.contains(change) for change in changes)
        and not any(each.body.contains(node) or always_before(node, each.body) for node in enough)
    ]
    for branch in unchecked if len(unchecked) == 1 or len(checked) >= 4 * len(unchecked) else ():
        yield Finding(
            branch.test,
            bug=f"the action `{branch.action}` of {route.label} has no check, "
            f"where {len(checked)} of its other actions have one, such as {usual.label}",
            trigger=f"a caller who would fail {usual.label} sends the action `{branch.action}`, and the change is made",
            remedy=f"check {usual.label} in this branch too, or once above all the branches",
            subject=f"{route.label} {branch.action}",
            related=[(guard.node, f"`{each.action}` checks here") for each, guard in checked.items()][:3],
        )


def _subject_to(repo: Repo, route: Route, check: Guard, branches: list[Branch]) -> list[Branch]:
    """Where each action checks an object that it fetches for itself, one that takes no id has nothing to check."""
    reaches = reaches_of(repo, route)
    takers = [each for each in branches if any(each.body.contains(use) for reach in reaches for use in reach.uses)]
    lookups = (each.uses[0] for each in reaches if stems_from(repo, check.node, each))
    is_per_action = any(each.body.contains(use) and not use.contains(check.node) for use in lookups for each in takers)
    return takers if is_per_action and check.is_inline else branches


def _commands(repo: Repo, route: Route) -> list[ir.Call]:
    """Its changes and, in full sight, the calls of unseen functions that are made for their effect alone."""
    calls = working_calls(repo, route.handler) if is_in_full_sight(repo, route.node) else []
    unseen = (call for call in calls if is_discarded(call) and not call.receiver and not callee_of(repo, call))
    return [*(change.call for change in changes_in(repo, route.handler)), *unseen]


def _is_named(repo: Repo, guard: Guard) -> bool:
    """A helper that does an action's work and may refuse on the way shows no habit."""
    return isinstance(guard.node, ir.Call) and is_check(repo, guard.node)
