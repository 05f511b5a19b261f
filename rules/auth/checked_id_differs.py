from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    always_before,
    can_follow,
    conditions_at,
    dotted,
    ir,
    reaching,
    rule,
)
from bughunt.api.queries import query_of
from bughunt.api.routes import (
    Guard,
    Reach,
    Route,
    chain_from,
    client_values_in,
    is_checked_by_wrapper,
    is_exempt,
    is_in_plain_sight,
    is_question,
    reaches_of,
    related_ids,
    routes,
    ties_of,
    untied_id,
)


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=routes)
def checked_id_differs(route: Route, repo: Repo) -> Iterator[Finding]:
    """One id from the request is checked, and another is used.

    Why it breaks: the client chooses both ids, so it passes the check with an object of its own and names
    someone else's in the other.

    Fires on: an id checked from the path and the same id used from the body; a child fetched by its bare id after
    only its parent was checked; an id that is checked only when another is absent, but used either way.

    Quiet on: a child that is looked up within its parent, or compared with it; ids that are each checked. It is low
    when the handler compares what it fetched.
    """
    reaches = reaches_of(repo, route)
    if len(reaches) < 2 or is_exempt(repo, route):
        return
    for reach in reaches:
        behind = _behind_another(repo, route, reach)
        found = behind or _beside_another(repo, route, reach)
        if found and not untied_id(repo, route):
            use, checked, guard = found
            used = ".".join(reach.value.keys[-2:]) if checked.endswith(reach.key) else reach.key
            yield Finding(
                _mention(repo, use, reach),
                bug=f"{route.label} checks `{checked}`, but `{dotted(use.callee)}` acts on the unchecked `{used}`",
                trigger=f"send one's own `{checked}` with someone else's `{used}`: the check passes and theirs is used",
                remedy=f"check `{used}` on every path that uses it, or take it from the object that was checked",
                subject=f"{route.label} {reach.key}",
                related=[(guard.node, "the check")],
                severity=None if behind or is_in_plain_sight(repo, route, reach) else Severity.LOW,
            )


def _mention(repo: Repo, use: ir.Call, reach: Reach) -> ir.Node:
    """Where the call names the id; the call itself if it gets it within something else."""
    for node in map(chain_from, use.find(ir.Name)):
        if [value.keys for value in client_values_in(repo, node)] == [reach.value.keys] and reach.key in node.text:
            return node
    return use


def _behind_another(repo: Repo, route: Route, reach: Reach) -> tuple[ir.Call, str, Guard] | None:
    """`if (a) check(a); else if (b) check(b); use(b)`."""
    checks = ties_of(repo, route, reach).checks
    absent = [
        {v.key for test, holds in conditions_at(each.node) if not holds for v in client_values_in(repo, test)}
        for each in checks
    ]
    rivals = [
        each
        for each in reaches_of(repo, route)
        if each is not reach and absent and all(each.key in keys for keys in absent)
    ]
    choice = checks[0].node.enclosing(ir.If) if rivals else None
    if choice is None or not ties_of(repo, route, rivals[0]).checks:
        return None
    for use in (each for each in reach.uses if each.start >= choice.end and can_follow(choice, each)):
        mention = _mention(repo, use, reach)
        is_fallback = isinstance(mention.parent, ir.Op) and mention.parent.operands[0] is not mention
        is_excluded = any(
            v.key == rivals[0].key for test, _ in conditions_at(use) for v in client_values_in(repo, test)
        )
        is_replaced = mention is use or (isinstance(mention, ir.Name) and len(reaching(mention)) > 1)
        if not (is_fallback or is_excluded or is_replaced or is_question(use)):
            return use, rivals[0].key, checks[0]
    return None


def _beside_another(repo: Repo, route: Route, reach: Reach) -> tuple[ir.Call, str, Guard] | None:
    """A second id of the same kind, or a child's id in the same path, that nothing relates to the checked one."""
    use, ties = reach.uses[0], ties_of(repo, route, reach)
    if ties.checks or ties.scopes or ties.is_handed_on or is_checked_by_wrapper(repo, route, reach):
        return None
    path = route.path or ""
    for other in (each for each in reaches_of(repo, route) if each is not reach):
        is_child = 0 <= path.find(other.key) < path.rfind(reach.key) and any(
            query_of(repo, each) for each in use.find(ir.Call)
        )
        checks = [each for each in ties_of(repo, route, other).checks if always_before(each.node, use)]
        is_twin = other.subject == reach.subject and other.key in (reach.key, "id")
        is_apart = checks and (is_child or is_twin) and other not in related_ids(repo, route, reach)
        if is_apart and not ties_of(repo, route, reach, 2).checks:
            return use, ".".join(other.value.keys[-2:]) if other.key == reach.key else other.key, checks[0]
    return None
