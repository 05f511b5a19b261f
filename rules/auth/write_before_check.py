from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    can_follow,
    definition_of,
    dotted,
    ir,
    rule,
)
from bughunt.api.routes import (
    Guard,
    Level,
    Reach,
    Route,
    attributes_stored_by,
    changes_in,
    guards_in,
    guards_of,
    is_checked_by_wrapper,
    is_evident,
    is_exempt,
    is_given_caller,
    is_in_body,
    is_open_by_design,
    is_plain_change,
    is_storing,
    own_guards,
    reaches_of,
    routes,
    strongest,
    ties_of,
    working_calls,
)
from bughunt.api.transactions import transaction_at

_BOOKKEEPING = Pattern(r"limit|throttle|attempt|metric|statistic|visit|cache")


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=routes, is_unproven=True)
def write_before_check(route: Route, repo: Repo) -> Iterator[Finding]:
    """An object is changed before the check of who may change it.

    Why it breaks: the check still refuses the request, but the write has happened and stays.

    Fires on: a write by a client's id, or to the object fetched by it, that comes before the first check or
    caller-scoped lookup of that id; any write before the handler's only login or admin check.

    Quiet on: a write in a transaction, which the refusal rolls back; a write that is itself scoped to the caller; a
    refusal that is not about the caller, such as a quota; what a helper stores on its way.
    """
    for gate, reach in _first_checks(repo, route):
        if is_storing(gate.node) or not is_evident(repo, gate):
            continue
        early = [change for change in changes_in(repo, route.handler) if change.call.end <= gate.node.start]
        for call, kind in early:
            if (
                kind == "insert"
                or not is_plain_change(repo, call)
                or call.statement is gate.node.statement
                or _BOOKKEEPING.search(dotted(call.callee))
                or not can_follow(call, gate.node)
                or is_given_caller(repo, call)
            ):
                continue
            changed = [call, *(each.base for each in attributes_stored_by(repo, call))]
            if reach and not any(_is_on_object(repo, each, reach) for each in changed):
                continue
            if reach and _is_checked_earlier(repo, route, reach, call):
                continue
            if (transaction := transaction_at(repo, call)) and transaction_at(repo, gate.node) == transaction:
                continue
            wrapping = (each for each in guards_of(repo, route) if not is_in_body(route, each))
            if reach is None and strongest(wrapping) >= gate.level:
                continue
            yield _finding(route, call, gate, reach)
            return


def _finding(route: Route, call: ir.Call, gate: Guard, reach: Reach | None) -> Finding:
    target = f" someone else's `{reach.key}`" if reach else ""
    check = f"`{dotted(gate.node.callee)}`" if isinstance(gate.node, ir.Call) else gate.label
    return Finding(
        call,
        bug=f"`{dotted(call.callee)}` writes before {check} checks the caller",
        trigger=f"a caller with no right sends {route.label}{target}: it is refused, but the write stays",
        remedy=f"move the check above `{dotted(call.callee)}`",
        subject=f"{route.label} {call.name}",
        related=[(gate.node, "the check")],
    )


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
