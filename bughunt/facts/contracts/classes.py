"""How much of a class is in sight, and which classes extend it."""

from __future__ import annotations

from collections.abc import Set

from bughunt.facts.callers import MAX_FILES
from bughunt.facts.contracts import TOPIC
from bughunt.resolve.calls import names_listed
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, lineage, origin_of, own_classes
from bughunt.syntax import ir
from bughunt.syntax.ir import Node


def listed(repo: Repo, key: str) -> Set[str]:
    return names_listed(repo, TOPIC, key)


def is_listed(repo: Repo, node: Node, key: str) -> bool:
    """For a decorator or a base, with or without arguments."""
    bare = node.callee if isinstance(node, ir.Call) else node.base if isinstance(node, ir.Index) else node
    origin = origin_of(repo, bare)
    return origin in listed(repo, key) or f"{origin.rpartition('.')[0]}.*" in listed(repo, key)


def is_own_class(repo: Repo, base: Node) -> bool:
    return isinstance(definition_of(repo, base.base if isinstance(base, ir.Index) else base), ir.Class)


def is_closed(repo: Repo, definition: ir.Class) -> bool:
    """Whether no library's base, metaclass or decorator can add members to it."""
    return all(
        not each.module.holds(b"__class__ = ")
        and all(is_own_class(repo, base) or is_listed(repo, base, "empty_bases") for base in each.bases)
        and all(is_listed(repo, field.value, "empty_bases") for field in each.keywords)
        and all(is_listed(repo, decorator, "construct_from_fields") for decorator in each.decorators)
        for each in own_classes(repo, definition)
    )


def comes_first(repo: Repo, owner: ir.Class, definition: ir.Class) -> bool:
    """Whether a member of `owner` is the one that `definition` gets: no base out of sight stands before it."""
    for base in () if definition is owner else definition.bases:
        parent = definition_of(repo, base.base if isinstance(base, ir.Index) else base)
        if not isinstance(parent, ir.Class):
            if not is_listed(repo, base, "empty_bases"):
                return False
        elif owner in lineage(repo, parent):
            return definition not in lineage(repo, parent) and comes_first(repo, owner, parent)
        elif not is_closed(repo, parent):
            return False
    return True


@memoised
def subclasses_of(repo: Repo, definition: ir.Class) -> list[ir.Class] | None:
    """At any depth; None if too many files would need reading."""
    found, read = [definition], 0
    for parent in found:
        named = repo.mentioning(parent.name, parent.module.language)
        paths = [path for path in dict.fromkeys([parent.module.path, *named]) if "class " in repo.text(path)]
        if (read := read + len(paths)) > 2 * MAX_FILES:
            return None
        for module in filter(None, map(repo.module, paths)):
            heirs = (each for each in module.find(ir.Class, deep=True) if each.bases and each not in found)
            found += [each for each in heirs if parent in lineage(repo, each)]
    return found[1:]
