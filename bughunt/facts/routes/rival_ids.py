"""Requests that carry two ids, where the check of one stands in for that of the other."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.routes.caller import caller_in, chain_from
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import is_question
from bughunt.concepts.routes.inputs import client_values_in
from bughunt.concepts.routes.route import Route
from bughunt.facts.routes.objects import (
    Reach,
    is_storing,
    only_keeps,
    reaches_of,
    related_ids,
    ties_of,
)
from bughunt.facts.routes.scoping import is_checked_by_wrapper
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, can_follow, conditions_at


class RivalCheck(NamedTuple):
    use: ir.Call
    """What acts on the unchecked id."""
    checked: str
    """The id that is checked in its place."""
    guard: Guard


def mention_of(repo: Repo, use: ir.Call, reach: Reach) -> ir.Node:
    """Where the call names the id; the call itself if it gets it within something else."""
    for node in map(chain_from, use.find(ir.Name)):
        if [value.keys for value in client_values_in(repo, node)] == [reach.value.keys] and reach.key in node.text:
            return node
    return use


def check_of_alternative(repo: Repo, route: Route, reach: Reach) -> RivalCheck | None:
    """`if (a) check(a); else if (b) check(b); use(b)`."""
    checks = ties_of(repo, route, reach).checks
    absent = [
        {value.key for test, holds in conditions_at(each.node) if not holds for value in client_values_in(repo, test)}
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
        mention = mention_of(repo, use, reach)
        is_fallback = isinstance(mention.parent, ir.Op) and mention.parent.operands[0] is not mention
        is_excluded = any(
            value.key == rivals[0].key for test, _ in conditions_at(use) for value in client_values_in(repo, test)
        )
        is_replaced = mention is use or (isinstance(mention, ir.Name) and len(reaching(mention)) > 1)
        if not (is_fallback or is_excluded or is_replaced or is_question(use) or _is_kept_to_caller(repo, use)):
            return RivalCheck(use, rivals[0].key, checks[0])
    return None


def _is_kept_to_caller(repo: Repo, use: ir.Call) -> bool:
    """A query that finds or makes only the caller's own rows."""
    return caller_in(repo, use) is not None and any(query_of(repo, each) for each in use.find(ir.Call))


def check_of_companion(repo: Repo, route: Route, reach: Reach) -> RivalCheck | None:
    """A second id of the same kind, or a child's id in the same path, that nothing relates to the checked one."""
    use, ties = reach.uses[0], ties_of(repo, route, reach)
    if ties.checks or is_checked_by_wrapper(repo, route, reach):
        return None
    is_tied = bool(ties.scopes or ties.is_handed_on)
    is_only_stored = all(only_keeps(each) or (is_storing(each) and query_of(repo, each)) for each in reach.uses)
    if is_tied and not is_only_stored:
        return None  # A new row's author says nothing of the parent that the id names.
    path = route.path or ""
    for other in (each for each in reaches_of(repo, route) if each is not reach):
        is_child = 0 <= path.find(other.key) < path.rfind(reach.key) and any(
            query_of(repo, each) for each in use.find(ir.Call)
        )
        is_twin = other.subject == reach.subject and other.key in (reach.key, "id")
        is_rival = other.key == reach.key if is_tied else is_child or is_twin
        made = ties_of(repo, route, other).checks if is_rival else ()
        checks = [each for each in made if always_before(each.node, use)]
        is_apart = checks and other not in related_ids(repo, route, reach)
        if is_apart and not ties_of(repo, route, reach, 2).checks:
            return RivalCheck(use, other.long_key if other.key == reach.key else other.key, checks[0])
    return None
