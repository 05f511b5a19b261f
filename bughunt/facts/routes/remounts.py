"""Routers and views that the change mounts behind less than before."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.routes.finder import all_routes
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.route import Route
from bughunt.facts.routes.effective import (
    guards_of,
    is_open_by_design,
    strongest,
)
from bughunt.facts.routes.mounts import Mounting, guards_at, mountings_in, written_before
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, string_of


class OpenedMount(NamedTuple):
    mounting: Mounting
    guard: Guard
    """What stood before it at base."""
    exposed: Route
    """A route inside that has nothing as strong; a write, if there is one."""


def opened_mounts(repo: Repo, module: ir.Module, before: Repo, old_module: ir.Module) -> list[OpenedMount]:
    """The first for each guard that is lost."""
    earlier = {_key(each): each for each in mountings_in(before, old_module)}
    found: dict[ir.Node, OpenedMount] = {}
    for new in mountings_in(repo, module):
        old = earlier.get(_key(new))
        if old is None or written_before(before, old.call, old.mounted) <= written_before(repo, new.call, new.mounted):
            continue
        guard = max(guards_at(before, old.call, old.mounted), key=lambda each: each.level, default=None)
        if guard is None or guard.node in found or strongest(guards_at(repo, new.call, new.mounted)) >= guard.level:
            continue
        inside = (each for each in _routes_under(repo, new) if not is_open_by_design(repo, each))
        if exposed := [each for each in inside if strongest(guards_of(repo, each)) < guard.level]:
            found[guard.node] = OpenedMount(new, guard, max(exposed, key=lambda each: each.is_write))
    return list(found.values())


def _key(mounting: Mounting) -> tuple[str | None, str, str | None]:
    return string_of(mounting.call.argument(0, "rule")), dotted(mounting.mounted), mounting.source


def _routes_under(repo: Repo, mounting: Mounting) -> list[Route]:
    """Those of another file. The mounting file's own answer for themselves."""
    target = definition_of(repo, mounting.mounted)
    home = repo.module(mounting.source) if mounting.source else target.module
    inside = all_routes(repo, home) if home and home is not mounting.call.module else []
    is_view = isinstance(target, ir.Class | ir.Function)
    return [each for each in inside if not is_view or target in (each.router, each.handler)]
