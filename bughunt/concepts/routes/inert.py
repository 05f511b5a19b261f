"""Guards on a view that its framework never consults."""

from __future__ import annotations

import re

from bughunt.concepts.routes.declared import applied_name, entries
from bughunt.concepts.routes.route import Route
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import member_of, resolve
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_LETTERS_OFF = 2
_ALIKE = 0.9


def ignored_decorators(repo: Repo, route: Route) -> list[Node]:
    """Those that only a function view's own decorator reads: above that one, or on a method of a usual class."""
    handler, found = route.handler, []
    for _, entry in entries(repo, handler.home.language, "function_only"):
        placed = [each for each in handler.decorators if applied_name(each) in entry["names"]]
        if isinstance(route.router, ir.Class):
            is_read = (isinstance(member_of(repo, handler.owner, hook), ir.Function) for hook in entry["unless"])
            found += placed if placed and not any(is_read) else []
        elif route.is_found_by_name:
            found += [each for each in placed if each.start < route.node.start]
    return [each for each in found if not _is_own(repo, each)]


def misspelt_fields(repo: Repo, view: ir.Class) -> list[tuple[str, Node]]:
    """The values that are set under a slip of a guard field's name, which nothing reads, each with the right name."""
    members = declared_members(view)
    absent = [name for _, name in entries(repo, view.module.language, "optional_fields") if name not in members]
    return [
        (meant, value)
        for meant in absent
        for name, bindings in members.items()
        if _is_slip(name, meant) and (value := bindings[-1].value) and not _is_read(repo, view, name)
    ]


def _is_slip(name: str, meant: str) -> bool:
    """A plural too many or too few, or a letter missed or swapped."""
    if name[:3] != meant[:3] or abs(len(name) - len(meant)) > _LETTERS_OFF:
        return False
    from difflib import SequenceMatcher

    return SequenceMatcher(None, name, meant).ratio() >= _ALIKE


def _is_read(repo: Repo, view: ir.Class, name: str) -> bool:
    texts = map(repo.text, repo.mentioning(name, view.module.language))
    return any(re.search(rf"[.'\"]{name}\b", text) for text in texts)


def late_mixins(repo: Repo, view: ir.Class) -> list[Node]:
    """A library's guarding mixins that are listed after its view class, whose dispatch calls on to no later base."""
    mixins = {name for _, name in entries(repo, view.module.language, "dispatch_mixins")}
    late = [each for each in view.bases[1:] if applied_name(each) in mixins]
    views = [each for each in view.bases if late and applied_name(each).endswith("View") and not _is_own(repo, each)]
    return [each for each in late if views and views[0].start < each.start and not _is_own(repo, each)]


def _is_own(repo: Repo, node: Node) -> bool:
    return isinstance(resolve(repo, node.callee if isinstance(node, ir.Call) else node), ir.Function | ir.Class)
