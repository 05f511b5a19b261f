"""What a route was before the change."""

from __future__ import annotations

from bughunt.concepts.routes.finder import all_routes
from bughunt.concepts.routes.route import Route
from bughunt.resolve.repo import Repo, memoised


def earlier_route(repo: Repo, route: Route) -> Route | None:
    """The one route of its file at base with the same method and name."""
    namesakes = _by_key(repo.before, route.node.module.path).get(_key(route), []) if repo.before else []
    return namesakes[0] if len(namesakes) == 1 else None


@memoised
def _by_key(repo: Repo, path: str) -> dict[tuple[str, str, str], list[Route]]:
    module = repo.module(path)
    found: dict[tuple[str, str, str], list[Route]] = {}
    for route in all_routes(repo, module) if module else ():
        found.setdefault(_key(route), []).append(route)
    return found


def _key(route: Route) -> tuple[str, str, str]:
    return route.method, route.name, route.handler.owner.name if route.handler.owner else ""
