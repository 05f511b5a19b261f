"""The routes that a route can fairly be compared with, and the check that it alone lacks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bughunt.concepts.routes.caller import caller_in
from bughunt.concepts.routes.finder import routes
from bughunt.concepts.routes.guards import Guard, Level, level_by_name
from bughunt.concepts.routes.route import Route
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.effective import (
    guards_of,
    is_in_admin_area,
    is_in_body,
    is_open_by_design,
    own_guards,
    strongest,
    unreached_guards,
    unread_wrappers,
)
from bughunt.facts.routes.objects import reaches_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, is_discarded

_MAX_NEIGHBOURS = 12
_MAX_FILES_READ = 150
_FEW = 4
_READING_VERBS = frozenset({"get", "list", "test", "check", "search", "preview"})
_ABSTRACT = Pattern(r"^_|base|abstract|mixin$")


class Habit(NamedTuple):
    """`keepers` of `total` comparable routes make a check; `guard` is the one that most of them use."""

    guard: Guard
    keepers: Sequence[tuple[Route, Guard]]
    total: int

    def claim(self, which: str, verb: str) -> str:
        """Such as: 6 of the other 7 handlers beside it call. `which` follows the noun, and `verb` is the plural."""
        count = len(self.keepers)
        if self.total == 1:
            return f"{self.keepers[0][0].label} {verb}s"
        return f"{'' if count == self.total else f'{count} of '}the other {self.total} handlers {which} {verb}"

    @property
    def evidence(self) -> list[tuple[ir.Node, str]]:
        return [(guard.node, f"{route.label} checks here") for route, guard in self.keepers[:3]]


def habit_among(keepers: Sequence[tuple[Route, Guard]], total: int) -> Habit:
    usual = Counter(guard.name for _, guard in keepers).most_common(1)[0][0]
    ordered = sorted(keepers, key=lambda keeper: keeper[1].name != usual)
    return Habit(ordered[0][1], ordered, total)


def family_of(route: Route) -> tuple[str, str]:
    """Routes of one family are on one router, or in classes with the same last base."""
    router = route.router
    if isinstance(router, ir.Class):
        return route.framework, dotted(router.bases[-1]) if router.bases else router.name
    return "python" if route.handler.is_python else route.framework, str(router.start) if isinstance(
        router, ir.Record
    ) else dotted(router)


@memoised
def _families(repo: Repo, module: ir.Module) -> dict[tuple[str, str], list[Route]]:
    families: dict[tuple[str, str], dict[ir.Function, Route]] = {}
    for route in routes(repo, module):
        families.setdefault(family_of(route), {}).setdefault(route.handler, route)
    return {key: list(members.values()) for key, members in families.items()}


def siblings_of(repo: Repo, route: Route) -> list[Route]:
    return [each for each in _families(repo, route.node.module)[family_of(route)] if each.handler is not route.handler]


def neighbours(repo: Repo, module: ir.Module, text: str) -> list[Route]:
    return [route for each in files_near(repo, module, text) for route in routes(repo, each)]


@memoised
def missing_guard(repo: Repo, route: Route) -> Habit | None:
    """The check that nearly all of a route's siblings make, if the route has none as strong."""
    held = strongest(own_guards(repo, route))
    if held is Level.ADMIN or route.method == "CONNECT" or (route.framework == "graphene" and route.is_read):
        return None
    if is_open_by_design(repo, route) or unreached_guards(repo, route):
        return None
    if isinstance(route.router, ir.Class) and _ABSTRACT.search(route.router.name):
        return None
    peers = siblings_of(repo, route)
    if not held and len(peers) < _FEW:
        peers = [*peers, *_peers_elsewhere(repo, route)]
    peers = [each for each in peers if each.method != "CONNECT" and not is_open_by_design(repo, each)]
    for level in (Level.ADMIN, Level.PERMISSION, Level.LOGIN):
        habit = _habit_at(repo, route, peers, level) if level > held else None
        if habit and _lacks(repo, route, habit, level):
            return habit
    return None


def _peers_elsewhere(repo: Repo, route: Route) -> list[Route]:
    """Events of one socket, and classes under one home-grown base, are spread over files that no mount tells apart."""
    module = route.node.module
    if route.method == "EVENT" and route.router and not module.is_python:
        near = neighbours(repo, module, f"{dotted(route.router)}.on(")
    elif route.framework in ("servlets", "controllers") and not siblings_of(repo, route):
        folder = module.path.rpartition("/")[0]
        near = neighbours(repo, module, family_of(route)[1])
        near = [each for each in near if each.node.module.path.rpartition("/")[0] == folder]
    else:
        return []
    return [each for each in near if family_of(each) == family_of(route)]


def _habit_at(repo: Repo, route: Route, peers: list[Route], level: Level) -> Habit | None:
    if not route.is_read and sum(each.is_write for each in peers) >= 2:
        peers = [each for each in peers if not each.is_read or strongest(own_guards(repo, each)) >= level]
    if level is Level.PERMISSION and reaches_of(repo, route):
        peers = [each for each in peers if reaches_of(repo, each) or strongest(own_guards(repo, each)) >= level]
    best = ((each, max(own_guards(repo, each), key=lambda guard: guard.level, default=None)) for each in peers)
    keepers = [(each, guard) for each, guard in best if guard and guard.level >= level]
    if len(keepers) < 2 or len(keepers) < len(peers) * (0.8 if level is Level.LOGIN else 0.85):
        return None
    if route.is_read and not any(each.is_read for each, _ in keepers):
        return None  # Open reads beside guarded writes are a design.
    return habit_among(keepers, len(peers))


def _lacks(repo: Repo, route: Route, habit: Habit, level: Level) -> bool:
    if unread_wrappers(repo, route) - {name for each, _ in habit.keepers for name in unread_wrappers(repo, each)}:
        return False
    if _adapts_to_caller(repo, route, level) or (own_guards(repo, route) and _needs_login_only(repo, route, habit)):
        return False
    # A weaker guard that the siblings have as well cannot stand in for their check; one of the route's own can.
    shared = {guard.name for guard in guards_of(repo, habit.keepers[0][0])}
    needed = min(level, Level.PERMISSION)
    return not any(guard.level >= (level if guard.name in shared else needed) for guard in guards_of(repo, route))


def _adapts_to_caller(repo: Repo, route: Route, level: Level) -> bool:
    """Whether it asks the siblings' question too, and answers with less instead of refusing."""
    handler = route.handler
    if any((level_by_name(repo, call) or Level.PUBLIC) >= level for call in handler.find(ir.Call, deep=True)):
        return True
    tests = [each.test for each in handler.find(ir.If, deep=True)]
    tests += [op for op in handler.find(ir.Op, deep=True) if op.operator in ("?:", "not")]
    return level is Level.LOGIN and any((found := caller_in(repo, test)) and test.contains(found) for test in tests)


def _needs_login_only(repo: Repo, route: Route, habit: Habit) -> bool:
    """Whether a route that does ask for a login has a reason to ask for no more."""
    if habit.guard.level is Level.ADMIN and is_in_admin_area(route):
        return False
    subjects = {reach.subject for reach in reaches_of(repo, route)}
    if strongest(own_guards(repo, route)) >= Level.PERMISSION:
        return True
    if caller_in(repo, route.handler.body) and (habit.guard.level is Level.PERMISSION or not subjects):
        return True  # It serves the caller's own data.
    if reaches_of(repo, habit.keepers[0][0]) and is_in_body(*habit.keepers[0]):
        checked = {reach.subject for each, _ in habit.keepers for reach in reaches_of(repo, each)}
        return habit.guard.level is Level.PERMISSION and subjects.isdisjoint(checked)
    return not subjects and (route.is_read or not _READING_VERBS.isdisjoint(words(route.name)[:1]))


def matching_reads(repo: Repo, route: Route) -> list[Route]:
    """The reads of the same path, or of the same resource class."""
    if isinstance(route.router, ir.Class) and not route.path:
        return [each for each in siblings_of(repo, route) if each.is_read and each.router is route.router]
    reads = (each for each in siblings_of(repo, route) if each.method == "GET" and each.path == route.path)
    return [each for each in reads if route.path is not None and each.handler.owner is route.handler.owner]


@memoised
def guard_of_read_alone(repo: Repo, route: Route) -> tuple[Route, Guard] | None:
    """The matching read's guard, where a write has nothing in its place."""
    reads = matching_reads(repo, route) if route.is_write else []
    if not reads or unreached_guards(repo, route) or missing_guard(repo, route) or is_open_by_design(repo, route):
        return None
    read, held = reads[0], {guard.name for guard in own_guards(repo, route)}
    lacking = [each for each in own_guards(repo, read) if each.level and each.name not in held and _is_firm(read, each)]
    if not lacking or unread_wrappers(repo, route) - unread_wrappers(repo, read):
        return None
    guard = max(lacking, key=lambda each: each.level)
    shared = {each.name for each in guards_of(repo, read)}
    stand_ins = [each for each in guards_of(repo, route) if each.name not in shared or guard.level is Level.LOGIN]
    return None if strongest(stand_ins) >= min(guard.level, Level.PERMISSION) else (read, guard)


def _is_firm(route: Route, guard: Guard) -> bool:
    """Whether it is a check of the caller that every request meets."""
    is_always_run = guard.node.statement.parent is route.handler.body
    return not is_in_body(route, guard) or (is_always_run and (guard.is_inline or is_discarded(guard.node)))


@memoised
def files_near(repo: Repo, module: ir.Module, text: str) -> list[ir.Module]:
    """The nearest other files that hold some text: those in the folder, then those around it."""
    paths = [path for path in _paths_near(repo, module) if text in repo.text(path)]
    return list(filter(None, map(repo.module, paths[:_MAX_NEIGHBOURS])))


@memoised
def _paths_near(repo: Repo, module: ir.Module) -> list[str]:
    folder = module.path.rpartition("/")[0]
    above = folder.rpartition("/")[0]
    near = [path for path in repo.paths(module.language) if path.startswith(above) and path != module.path]
    near.sort(key=lambda path: (path.rpartition("/")[0] != folder, path.count("/")))
    repo.snapshot.preload(near[:_MAX_FILES_READ])
    return near[:_MAX_FILES_READ]
