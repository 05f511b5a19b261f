"""Guards on a class-based view that its framework never consults."""

from __future__ import annotations

from bughunt.concepts.routes.declared import applied_name, entries
from bughunt.concepts.routes.route import Route
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import member_of, resolve
from bughunt.syntax import ir
from bughunt.syntax.ir import Node


def ignored_decorators(repo: Repo, route: Route) -> list[Node]:
    """Those that only a function view reads, on a method of a class that chooses its guards in the usual way."""
    view, found = route.router, []
    for _, entry in entries(repo, route.handler.home.language, "function_only") if isinstance(view, ir.Class) else ():
        placed = [each for each in route.handler.decorators if applied_name(each) in entry["names"]]
        is_read = (isinstance(member_of(repo, route.handler.owner, hook), ir.Function) for hook in entry["unless"])
        found += placed if placed and not any(is_read) else []
    return [each for each in found if not _is_own(repo, each)]


def late_mixins(repo: Repo, view: ir.Class) -> list[Node]:
    """A library's guarding mixins that are listed after its view class, whose dispatch calls on to no later base."""
    mixins = {name for _, name in entries(repo, view.module.language, "dispatch_mixins")}
    late = [each for each in view.bases[1:] if applied_name(each) in mixins]
    views = [each for each in view.bases if late and applied_name(each).endswith("View") and not _is_own(repo, each)]
    return [each for each in late if views and views[0].start < each.start and not _is_own(repo, each)]


def _is_own(repo: Repo, node: Node) -> bool:
    return isinstance(resolve(repo, node.callee if isinstance(node, ir.Call) else node), ir.Function | ir.Class)
