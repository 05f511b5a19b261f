"""The guard that a write lacks, by the evidence of its matching read."""

from __future__ import annotations

from bughunt.concepts.routes.guards import Guard, Level
from bughunt.concepts.routes.rights import lowered_right
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.effective import (
    guards_of,
    is_in_body,
    is_open_by_design,
    own_guards,
    strongest,
    unmounted_guards,
    unreached_guards,
    unread_wrappers,
)
from bughunt.facts.routes.lacking import missing_guard
from bughunt.facts.routes.siblings import matching_reads
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.syntax import ir
from bughunt.syntax.shapes import is_discarded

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


def lowered_from_read(repo: Repo, route: Route) -> tuple[Route, Guard] | None:
    """The matching read's guard, where the write gives the same check a lesser role."""
    reads = matching_reads(repo, route) if route.is_write else []
    pair = lowered_right(own_guards(repo, reads[0]), own_guards(repo, route)) if reads else None
    return (reads[0], pair[0]) if pair else None


def _asks_method(repo: Repo, guard: Guard) -> bool:
    """Middleware that a read and a write share can still ask more of the write."""
    definition = resolve(repo, guard.node)
    return isinstance(definition, ir.Function) and bool(_WRITE_METHOD.search(definition.text))


def _is_firm(route: Route, guard: Guard) -> bool:
    """Whether it is a check of the caller that every request meets."""
    is_always_run = guard.node.statement.parent is route.handler.body
    return not is_in_body(route, guard) or (is_always_run and (guard.is_inline or is_discarded(guard.node)))
