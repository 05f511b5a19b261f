"""What a class answers through handlers that it inherits from a library, such as `DeleteView`."""

from __future__ import annotations

from bughunt.concepts.routes.declared import applied_name, entries
from bughunt.concepts.routes.route import Route, unseen_handler
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir


def generic_view(repo: Repo, view: ir.Class) -> Route | None:
    """One route for all the handlers that it does not write itself."""
    base = next((name for name in map(applied_name, reversed(view.bases)) if not name.endswith("Mixin")), "")
    for framework, by_base in entries(repo, view.module.language, "generic_views"):
        if base in by_base:
            listed = [each for each in by_base[base].split(",") if each and each.lower() not in declared_members(view)]
            methods = dict.fromkeys([*listed, *inherited_actions(repo, view).values()])
            route = Route(view, unseen_handler(view, view.name), framework, ",".join(methods), None)
            route.router, route.is_seen = view, False
            return route if methods else None
    return None


def inherited_actions(repo: Repo, view: ir.Class) -> dict[str, str]:
    """Those of a view set, such as `list`, each with its HTTP method."""
    language, bases = view.module.language, list(map(applied_name, view.bases))
    if not any(name.endswith("ViewSet") for name in bases):
        return {}
    given = {
        action
        for _, by_base in entries(repo, language, "view_sets")
        for name in bases
        for action in by_base.get(name, ())
    }
    handlers = (each for _, entry in entries(repo, language, "classes") for each in entry.get("handlers", {}).items())
    return {action: method for action, method in handlers if action in given and action not in declared_members(view)}
