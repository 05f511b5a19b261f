"""The guard that a write lacks, by the evidence of its matching read."""

from __future__ import annotations

from bughunt.concepts.routes.caller import is_given_caller
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.guards import is_evident
from bughunt.concepts.routes.rights import lowered_right
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.changes import action_branches, changes_in
from bughunt.facts.routes.effective import (
    guards_of,
    is_in_admin_area,
    is_in_body,
    is_open_by_design,
    own_guards,
    strongest,
    unmounted_guards,
    unreached_guards,
    unread_wrappers,
)
from bughunt.facts.routes.lacking import missing_guard
from bughunt.facts.routes.objects import reaches_of
from bughunt.facts.routes.siblings import matching_reads
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at, implied_by
from bughunt.syntax.shapes import dotted, is_discarded, string_of

_ADDS = Pattern(r"create|insert|add|append|push|record|submit|send|register")
_WRITE_METHOD = Pattern(r"\.method\b.{0,40}(POST|PUT|PATCH|DELETE|SAFE_METHODS|GET)")


@memoised
def guard_of_read_alone(repo: Repo, route: Route) -> tuple[Route, Guard] | None:
    """The matching read's guard, where a write has nothing in its place."""
    reads = matching_reads(repo, route) if route.is_write else []
    if not reads or unreached_guards(repo, route) or missing_guard(repo, route) or is_open_by_design(repo, route):
        return None
    read, held = reads[0], {guard.name for guard in own_guards(repo, route)}
    lacking = [each for each in own_guards(repo, read) if each.level and each.name not in held and _is_firm(read, each)]
    lacking = [each for each in lacking if not (each.is_inline and each.node.text in route.handler.text)]
    lacking = [each for each in lacking if route.is_seen or not is_in_body(read, each)]
    lacking = [each for each in lacking if is_evident(repo, each)]
    if not lacking or unread_wrappers(repo, route) - unread_wrappers(repo, read):
        return None
    if any(_asks_method(repo, each) for each in own_guards(repo, route) if not is_in_body(route, each)):
        return None
    guard = max(lacking, key=lambda each: each.level)
    if guard.level is Level.LOGIN:
        stand_ins = guards_of(repo, route)
    else:  # The two share their mounts, so those need no looking up.
        shared = {each.name for each in unmounted_guards(repo, read)}
        stand_ins = [each for each in unmounted_guards(repo, route) if each.name not in shared]
    return None if strongest(stand_ins) >= min(guard.level, Level.PERMISSION) else (read, guard)


def guard_of_get_branch(repo: Repo, route: Route) -> tuple[Guard, ir.Call] | None:
    """In a view of several methods, a check that only GET meets, and a change that the others make with none."""
    if route.is_read or not _WRITE_METHOD.search(route.handler.text) or is_open_by_design(repo, route):
        return None
    inner = [each for each in own_guards(repo, route) if is_in_body(route, each) and is_evident(repo, each)]
    guard = max((each for each in inner if _is_for_get(each.node)), key=lambda each: each.level, default=None)
    if guard is None or unread_wrappers(repo, route):
        return None
    others = (each for each in guards_of(repo, route) if not (is_in_body(route, each) and _is_for_get(each.node)))
    if strongest(others) >= min(guard.level, Level.PERMISSION):
        return None
    for call, kind in changes_in(repo, route.handler):
        is_submission = kind == "insert" and not is_in_admin_area(route)
        if not (_is_for_get(call) or is_submission or is_given_caller(repo, call)):
            return guard, call
    return None


def _is_for_get(node: ir.Node) -> bool:
    """Whether it lies under `method == "GET"`, or is passed over by a branch for another method."""
    tests = [*conditions_at(node), *implied_by(node, True)]
    verdicts = [
        (string_of(test.operands[-1]) == "GET", holds == (test.operator == "=="))
        for test, holds in tests
        if isinstance(test, ir.Op) and test.operator in ("==", "!=") and dotted(test.operands[0]).endswith(".method")
    ]
    return bool(verdicts) and all(is_get == is_met for is_get, is_met in verdicts)


def lowered_from_read(repo: Repo, route: Route) -> tuple[Route, Guard] | None:
    """The matching read's guard, where the write gives the same check a lesser role."""
    reads = matching_reads(repo, route) if route.is_write else []
    pair = lowered_right(own_guards(repo, reads[0]), own_guards(repo, route)) if reads else None
    return (reads[0], pair[0]) if pair else None


def only_submits(repo: Repo, route: Route) -> bool:
    """Whether it is a POST that only adds to a list, which may well be open to more callers than can read it."""
    if route.method != "POST" or is_in_admin_area(route) or reaches_of(repo, route) or action_branches(repo, route):
        return False
    is_adding = any(_ADDS.match(call.name) for call in route.handler.find(ir.Call, deep=True))
    return is_adding and all(change.kind in ("insert", "save") for change in changes_in(repo, route.handler))


def _asks_method(repo: Repo, guard: Guard) -> bool:
    """Middleware that a read and a write share can still ask more of the write."""
    definition = resolve(repo, guard.node)
    return isinstance(definition, ir.Function) and bool(_WRITE_METHOD.search(definition.text))


def _is_firm(route: Route, guard: Guard) -> bool:
    """Whether it is a check of the caller that every request meets. A call that comes last is the work itself."""
    is_always_run = guard.node.statement in route.handler.body.statements[: None if guard.is_inline else -1]
    return not is_in_body(route, guard) or (is_always_run and (guard.is_inline or is_discarded(guard.node)))
