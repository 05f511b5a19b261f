from collections.abc import Iterator

from bughunt.api import (
    Finding,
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
    Guard,
    Level,
    Route,
    adapts_to_caller,
    all_routes,
    defaults_in,
    gains_use_of_caller,
    is_exposed_by_siblings,
    is_guarding_reworked,
    is_in_base_class,
    is_open_by_design,
    lost_guard,
    lowered_from_read,
    lowered_guard,
    may_have_moved,
    mountings_in,
    only_reads,
    opened_mounts,
    opening_default,
    own_guards,
    strongest,
)

_SWEEP = 3


@rule(
    seam=Seam.AUTH,
    severity=Severity.HIGH,
    on=ir.Module,
    explains=("missing-sibling-check", "unscoped-object-lookup", "write-weaker-than-read"),
)
def guard_removed(module: ir.Module, repo: Repo) -> Iterator[Finding]:
    """The change takes a guard off a route and puts nothing in its place.

    Why it breaks: callers whom the guard turned away now reach the handler, and no test of the happy path notices.

    Fires on: a route, or a mounted router, whose strongest check among its middleware, decorators, class and helpers is
    weaker than before the change. Routes that lose the same guard share one finding. A lesser role on a write, or a
    switch to a public marker such as `AllowAny`, is medium. It is low for a lesser role on a read, for three or more
    guards that go from one file, and when a file with no routes names the guard anew. In a grown project, it is more
    than low only for a write that loses its middleware, decorator or checking call and is left with no guard and no
    public marker, in a change that adds no guard code and no new use of the caller. There, the loss of a method
    that overrides the base class's check is low, and so is a loss in a mixin or base class, whose heirs may check.

    Quiet on: a route that gains anything which could check in its place: a wrapper, a test of the caller, a call that
    is given the caller; a 403 that was not about the caller; a route that does no work any more, or whose comment
    says "intentionally public"; a flag retired from the whole project; a wrapper that stays,
    with the same tests of the caller.
    """
    before = repo.before
    is_routing = before and (all_routes(repo, module) or mountings_in(repo, module) or opening_default(repo, module))
    old_module = before.module(module.path) if before and is_routing else None
    if before and old_module:
        yield from _off_routes(repo, module)
        yield from _off_mounts(repo, module, before, old_module)
        yield from _off_settings(repo, module, before, old_module)


def _off_settings(repo: Repo, module: ir.Module, before: Repo, old_module: ir.Module) -> Iterator[Finding]:
    if (opening := opening_default(repo, module)) and (guards := defaults_in(before, old_module)):
        yield Finding(
            opening,
            bug=f"{guards[0].label} gives way to {quoted(opening)} as the default of every view",
            trigger="a client that has not logged in requests any view that names no permission of its own",
            remedy=f"restore {guards[0].label}, and put {quoted(opening)} on the views that are meant to be open",
            subject=guards[0].name,
            severity=Severity.MEDIUM if is_in_full_sight(repo, opening) else Severity.LOW,
        )


def _off_routes(repo: Repo, module: ir.Module) -> Iterator[Finding]:
    losers: dict[ir.Node, list[tuple[Route, Guard]]] = {}
    for route in all_routes(repo, module):
        if (guard := lost_guard(repo, route)) and not is_exposed_by_siblings(repo, route):
            losers.setdefault(guard.node, []).append((route, guard))
        elif (pair := lowered_guard(repo, route)) and not lowered_from_read(repo, route):
            yield _weakened(repo, route, *pair)
    is_sweep = len(losers) >= _SWEEP
    groups = [[each for group in losers.values() for each in group]] if is_sweep else losers.values()
    for (route, guard), *others in groups:
        yield Finding(
            route.node,
            bug=f"{route.label}{f' and {len(others)} more' if others else ''} lost the guard {guard.label}",
            trigger=f"a caller whom {guard.label} used to turn away sends {route.label}, and the handler runs",
            remedy=f"restore {guard.label}, or say above the route that it is intentionally public",
            subject=f"{route.label} {guard.name}",
            related=[(each.node, "also unguarded now") for each, _ in others[:3]],
            severity=Severity.LOW if is_sweep else _severity_of_loss(repo, route, guard),
        )


def _severity_of_loss(repo: Repo, route: Route, guard: Guard) -> Severity:
    """Most guards are removed on purpose, so any sign of a design lowers it."""
    if may_have_moved(repo, guard) or is_guarding_reworked(repo, route.handler, guard.node):
        return Severity.LOW
    is_declared, uses_caller = is_open_by_design(repo, route), gains_use_of_caller(repo, route)
    if uses_caller and not route.is_seen:
        return Severity.LOW  # A generic view's hooks do its work.
    is_still_guarded = bool(strongest(own_guards(repo, route))) or adapts_to_caller(repo, route, Level.PERMISSION)
    may_be_meant = guard.is_inline or is_declared or is_still_guarded or uses_caller or only_reads(repo, route)
    is_override = isinstance(guard.node, ir.Function) and guard.node.owner is not None  # The base's method takes over.
    if (may_be_meant or is_override or is_in_base_class(repo, route)) and not is_in_full_sight(repo, route.node):
        return Severity.LOW
    return Severity.MEDIUM if is_declared else Severity.HIGH


def _weakened(repo: Repo, route: Route, old: Guard, new: Guard) -> Finding:
    return Finding(
        new.node,
        bug=f"the guard of {route.label} is lowered from {quoted(old.node)} to {quoted(new.node)}",
        trigger=f"a caller who passes only {quoted(new.node)} sends {route.label}, and the handler runs",
        remedy=f"restore {quoted(old.node)}, unless the route is meant to be opened to them",
        subject=f"{route.label} {old.name}",
        severity=Severity.MEDIUM if not route.is_read and is_in_full_sight(repo, new.node) else Severity.LOW,
    )


def _off_mounts(repo: Repo, module: ir.Module, before: Repo, old_module: ir.Module) -> Iterator[Finding]:
    for (call, mounted, source), guard, exposed in opened_mounts(repo, module, before, old_module):
        is_moved = module.text.count(guard.name) >= old_module.text.count(guard.name)
        is_chosen = is_moved or only_reads(repo, exposed) or is_guarding_reworked(repo, exposed.handler, guard.node)
        yield Finding(
            call,
            bug=f"`{source or dotted(mounted)}` is now mounted without {guard.label}",
            trigger=f"a caller whom {guard.label} used to turn away sends {exposed.label}, and the handler runs",
            remedy=f"restore {guard.label} on the mount",
            subject=f"{source or dotted(mounted)} {guard.name}",
            related=[(exposed.node, "unguarded now")],
            severity=Severity.LOW if is_chosen and not is_in_full_sight(repo, call) else None,
        )
