from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    definition_of,
    dotted,
    ir,
    quoted,
    rule,
    string_of,
)
from bughunt.api.routes import (
    Guard,
    Level,
    Route,
    all_routes,
    caller_in,
    earlier_route,
    guard_of_read_alone,
    guards_at,
    guards_of,
    is_given_caller,
    is_open_by_design,
    is_plain_omission,
    lowered_from_read,
    lowered_right,
    missing_guard,
    mountings_in,
    own_guards,
    strongest,
    unreached_guards,
    unread_wrappers,
    untied_id,
    working_calls,
    written_before,
)

_GONE = Pattern(r"\b410\b|Gone|GONE")


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=ir.Module, explains=("missing-sibling-check",))
def guard_removed(module: ir.Module, repo: Repo) -> Iterator[Finding]:
    """The change takes a guard off a route and puts nothing in its place.

    Why it breaks: callers whom the guard turned away now reach the handler, and no test of the happy path notices.

    Fires on: a route, or a mounted router, whose strongest check among its middleware, decorators, class and
    helpers is weaker than before the change. Routes that lose the same guard share one finding. A guard that now
    asks for a common role in place of a privileged one is medium on a write, and low on a read.

    Quiet on: a check that moved to a mount or a helper, or gave way to another or to a lookup scoped to the caller;
    a route that is now marked public; a reworded test with the same refusal; a flag retired from the whole project.
    """
    before = repo.before
    is_routing = all_routes(repo, module) or mountings_in(repo, module)
    old_module = before.module(module.path) if before and is_routing else None
    if before and old_module:
        yield from _off_routes(repo, module, before)
        yield from _off_mounts(repo, module, before, old_module)


def _off_routes(repo: Repo, module: ir.Module, before: Repo) -> Iterator[Finding]:
    losers: dict[ir.Node, list[tuple[Route, Guard]]] = {}
    for route in all_routes(repo, module):
        old = earlier_route(repo, route)
        guard = max(own_guards(before, old), key=lambda each: each.level, default=None) if old else None
        if (
            old
            and guard
            and strongest(own_guards(repo, route)) < guard.level
            and _is_lost(repo, route, before, old, guard)
        ):
            losers.setdefault(guard.node, []).append((route, guard))
        elif old and (pair := lowered_right(own_guards(before, old), own_guards(repo, route))):
            yield from () if lowered_from_read(repo, route) else [_weakened(route, *pair)]
    for (route, guard), *others in losers.values():
        yield Finding(
            route.node,
            bug=f"{route.label}{f' and {len(others)} more' if others else ''} lost the guard {guard.label}",
            trigger=f"a caller whom {guard.label} used to turn away sends {route.label}, and the handler runs",
            remedy=f"restore {guard.label}, or mark the route as public if it is meant to be",
            subject=f"{route.label} {guard.name}",
            related=[(each.node, "also unguarded now") for each, _ in others[:3]],
        )


def _weakened(route: Route, old: Guard, new: Guard) -> Finding:
    return Finding(
        new.node,
        bug=f"the guard of {route.label} is lowered from {quoted(old.node)} to {quoted(new.node)}",
        trigger=f"a caller who passes only {quoted(new.node)} sends {route.label}, and the handler runs",
        remedy=f"restore {quoted(old.node)}, unless the route is meant to be opened to them",
        subject=f"{route.label} {old.name}",
        severity=Severity.LOW if route.is_read else Severity.MEDIUM,
    )


def _is_lost(repo: Repo, route: Route, before: Repo, old: Route, guard: Guard) -> bool:
    if _answers_gone(route.handler):
        return False
    habit = missing_guard(repo, route)
    if (habit and is_plain_omission(repo, route, habit)) or guard_of_read_alone(repo, route) or untied_id(repo, route):
        return False  # Reported with the siblings as evidence.
    is_declared_open = is_open_by_design(repo, route) and route.framework != "trpc"  # There, public is the default.
    if is_declared_open or unread_wrappers(repo, route) - unread_wrappers(before, old):
        return False
    kept = {each.name for each in guards_of(before, old)} - {guard.name}
    guards = guards_of(repo, route)
    if (
        any(each.name not in kept and each.level >= min(guard.level, Level.PERMISSION) for each in guards)
        or strongest(guards) >= guard.level
    ):
        return False
    if unreached_guards(repo, route):
        return False  # Misplaced, not removed.
    if guard.name == "?" or (guard.is_inline and (_is_reworded(route, old, guard) or _is_retired(repo, before, guard))):
        return False
    return guard.level is Level.LOGIN or _caller_uses(repo, route) <= _caller_uses(before, old)


def _answers_gone(handler: ir.Function) -> bool:
    """Whether all it does is answer 410, which leaves nothing to guard."""
    steps = [each for each in handler.body.statements if string_of(each) is None]
    return len(steps) == 1 and not handler.find(ir.If) and bool(_GONE.search(steps[0].text))


def _is_reworded(route: Route, old: Route, guard: Guard) -> bool:
    """Whether as many branches as before end in the refusal that the test led to."""
    branch = guard.node.parent
    if not isinstance(branch, ir.If):
        return False
    earlier, now = (
        sum(each.then.text.split() == branch.then.text.split() for each in version.handler.find(ir.If, deep=True))
        for version in (old, route)
    )
    return now >= earlier > 0 and guard.level is Level.LOGIN


def _is_retired(repo: Repo, before: Repo, guard: Guard) -> bool:
    """Whether it tested a flag, not the caller, that several files knew and none does now."""
    if caller_in(before, guard.node):
        return False
    language = guard.node.module.language
    flags = (each.name for each in guard.node.find(ir.Member))
    return any(not repo.mentioning(flag, language) and len(before.mentioning(flag, language)) > 1 for flag in flags)


def _off_mounts(repo: Repo, module: ir.Module, before: Repo, old_module: ir.Module) -> Iterator[Finding]:
    earlier = {
        (string_of(each.call.args[0]), dotted(each.mounted), each.source): each
        for each in mountings_in(before, old_module)
    }
    reported = set()
    for call, mounted, source in mountings_in(repo, module):
        old = earlier.get((string_of(call.args[0]), dotted(mounted), source))
        if old is None or written_before(before, old.call, old.mounted) <= written_before(repo, call, mounted):
            continue
        guard = max(guards_at(before, old.call, old.mounted), key=lambda each: each.level, default=None)
        if guard is None or guard.node in reported or strongest(guards_at(repo, call, mounted)) >= guard.level:
            continue
        home = repo.module(source) if source else definition_of(repo, mounted).module
        inside = (
            [each for each in all_routes(repo, home) if not is_open_by_design(repo, each)]
            if home and home is not module
            else []
        )
        if isinstance(view := definition_of(repo, mounted), ir.Class | ir.Function):
            inside = [each for each in inside if view in (each.router, each.handler)]
        if exposed := next((each for each in inside if strongest(guards_of(repo, each)) < guard.level), None):
            reported.add(guard.node)
            yield Finding(
                call,
                bug=f"`{source or dotted(mounted)}` is now mounted without {guard.label}",
                trigger=f"a caller whom {guard.label} used to turn away sends {exposed.label}, and the handler runs",
                remedy=f"restore {guard.label} on the mount",
                subject=f"{source or dotted(mounted)} {guard.name}",
                related=[(exposed.node, "unguarded now")],
            )


def _caller_uses(repo: Repo, route: Route) -> set[str]:
    """The calls that are given the caller: a new one may scope what the guard used to refuse."""
    return {"".join(call.text.split()) for call in working_calls(repo, route.handler) if is_given_caller(repo, call)}
