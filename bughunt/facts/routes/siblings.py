"""The routes that a route can fairly be compared with."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bughunt.concepts.routes.finder import all_routes, routes
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.route import Route
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_MAX_NEIGHBOURS = 12
_MAX_FILES_READ = 150
_MAX_EACH_SIDE = 50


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
    def is_uniform(self) -> bool:
        return all(guard.name == self.guard.name for _, guard in self.keepers)

    @property
    def evidence(self) -> list[tuple[ir.Node, str]]:
        return [(guard.node, f"{route.label} checks here") for route, guard in self.keepers[:3]]


def habit_among(keepers: Sequence[tuple[Route, Guard]], total: int, *, of_writes: bool = False) -> Habit:
    """With `of_writes`, the usual guard is that of the writes, as the reads may ask for less."""
    writes = [guard.name for route, guard in keepers if of_writes and route.is_write]
    usual = Counter(writes or [guard.name for _, guard in keepers]).most_common(1)[0][0]
    ordered = sorted(keepers, key=lambda keeper: keeper[1].name != usual)
    return Habit(ordered[0][1], ordered, total)


def family_of(route: Route) -> tuple[str, str]:
    """Routes of one family are on one router, or in classes with the same last base."""
    router = route.router
    if route.framework == "django":
        return route.framework, ""
    if isinstance(router, ir.Class):
        is_apart = not router.bases or route.method == "QUERY"
        return route.framework, router.name if is_apart else dotted(router.bases[-1])
    place = str(router.start) if isinstance(router, ir.Record) else dotted(router)
    return "python" if route.handler.is_python else route.framework, place


@memoised
def _families(repo: Repo, module: ir.Module) -> dict[tuple[str, str], list[Route]]:
    families: dict[tuple[str, str], dict[ir.Function, Route]] = {}
    for route in all_routes(repo, module):
        families.setdefault(family_of(route), {}).setdefault(route.handler, route)
    return {key: list(members.values()) for key, members in families.items()}


def siblings_of(repo: Repo, route: Route) -> list[Route]:
    return _around(route, _families(repo, route.node.module)[family_of(route)])


def file_mates(repo: Repo, route: Route) -> list[Route]:
    """The other routes of its file, whatever their router."""
    return _around(route, routes(repo, route.node.module))


def _around(route: Route, ordered: list[Route]) -> list[Route]:
    at = bisect_left(ordered, route.node.end, key=lambda each: each.node.end)
    return [
        each for each in ordered[max(at - _MAX_EACH_SIDE, 0) : at + _MAX_EACH_SIDE] if each.handler is not route.handler
    ]


def matching_reads(repo: Repo, route: Route) -> list[Route]:
    """The reads of the same path, or of the same resource class."""
    if isinstance(route.router, ir.Class) and not route.path:
        methods = (
            each for each in siblings_of(repo, route) if each.node is each.handler
        )  # An action has its own path.
        return [
            each for each in methods if each.is_read and each.router is route.router and route.node is route.handler
        ]
    reads = (each for each in siblings_of(repo, route) if each.method == "GET" and each.path == route.path)
    return [each for each in reads if route.path is not None and each.handler.owner is route.handler.owner]


def neighbours(repo: Repo, module: ir.Module, text: str) -> list[Route]:
    return [route for each in files_near(repo, module, text) for route in routes(repo, each)]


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
