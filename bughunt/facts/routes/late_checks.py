"""Checks that a handler makes only after it has written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.routes.caller import is_given_caller
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.guards import guards_in, is_evident
from bughunt.concepts.routes.route import Route
from bughunt.concepts.transactions.regions import transaction_at
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.changes import attributes_stored_by, changes_in, is_plain_change
from bughunt.facts.routes.effective import (
    guards_of,
    is_in_body,
    is_open_by_design,
    own_guards,
    strongest,
)
from bughunt.facts.routes.objects import (
    Reach,
    is_storing,
    reaches_of,
    ties_of,
    working_calls,
)
from bughunt.facts.routes.scoping import is_checked_by_wrapper, is_exempt
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.flow import can_follow
from bughunt.syntax.shapes import dotted

_BOOKKEEPING = Pattern(r"limit|throttle|attempt|metric|statistic|visit|cache")


class LateCheck(NamedTuple):
    guard: Guard
    reach: Reach | None
    """The id that it checks. None for a check of the caller alone."""
    write: ir.Call
    """What is stored before it, and stays when it refuses."""


def late_check(repo: Repo, route: Route) -> LateCheck | None:
    for guard, reach in _first_checks(repo, route):
        if not is_storing(guard.node) and is_evident(repo, guard):
            for write in _lasting_writes_before(repo, route, guard):
                if _is_left_to(repo, route, guard, reach, write):
                    return LateCheck(guard, reach, write)
    return None


def _lasting_writes_before(repo: Repo, route: Route, guard: Guard) -> Iterator[ir.Call]:
    """The changes to rows, other than the caller's own, that the guard's refusal does not roll back."""
    for call, kind in changes_in(repo, route.handler):
        is_before = call.end <= guard.node.start and call.statement is not guard.node.statement
        if not is_before or kind == "insert" or _BOOKKEEPING.search(dotted(call.callee)):
            continue
        if is_plain_change(repo, call) and can_follow(call, guard.node) and not is_given_caller(repo, call):
            transaction = transaction_at(repo, call)
            if not transaction or transaction_at(repo, guard.node) != transaction:
                yield call


def _is_left_to(repo: Repo, route: Route, guard: Guard, reach: Reach | None, write: ir.Call) -> bool:
    """Whether the guard is about what is written, and no earlier one does its work."""
    if reach is None:
        return strongest(each for each in guards_of(repo, route) if not is_in_body(route, each)) < guard.level
    changed = [write, *(each.base for each in attributes_stored_by(repo, write))]
    is_on_object = any(_is_on_object(repo, each, reach) for each in changed)
    return is_on_object and not _is_checked_earlier(repo, route, reach, write)


def _is_on_object(repo: Repo, change: ir.Node, reach: Reach) -> bool:
    """Whether it is given the id, or the very row that the id fetched, rather than one that the row leads to."""
    sources = [change, *(definition_of(repo, each) for each in change.find(ir.Name))]
    return any(each.module is use.module and each.contains(use) for each in sources for use in reach.uses)


def _first_checks(repo: Repo, route: Route) -> Iterator[tuple[Guard, Reach | None]]:
    """The handler's first check of the caller, and its first of each id, where some other work comes before."""
    inner = [each for each in own_guards(repo, route) if is_in_body(route, each)]
    outer = strongest(each for each in own_guards(repo, route) if each not in inner)
    for guard in () if is_open_by_design(repo, route) else inner[:1]:
        is_after_work = any(call.end <= guard.node.start for call in working_calls(repo, route.handler))
        is_plain = guard.level is not Level.PERMISSION or not guard.is_inline
        if guard.level > outer and is_after_work and is_plain and _always_runs(route, guard):
            yield guard, None
    for reach in reaches_of(repo, route):
        ties = ties_of(repo, route, reach)
        scopes = [
            each for each in ties.scopes if outer <= Level.LOGIN and not route.is_read and _always_runs(route, each)
        ]
        first = min([*ties.checks, *scopes], key=lambda guard: guard.node.start, default=None)
        is_late = first is not None and reach.uses[0].end <= first.node.start
        if first and is_late and not is_checked_by_wrapper(repo, route, reach) and not is_exempt(repo, route):
            yield first, reach


def _always_runs(route: Route, guard: Guard) -> bool:
    branch = guard.node.statement.enclosing(ir.If)
    return branch is None and guard.node.scope is route.handler


def _is_checked_earlier(repo: Repo, route: Route, reach: Reach, write: ir.Call) -> bool:
    ties = ties_of(repo, route, reach, 2)
    permissions = (each for each in guards_in(repo, route.handler, 0) if each.level > Level.LOGIN)
    return any(each.node.start <= write.start for each in (*ties.checks, *ties.scopes, *permissions))
