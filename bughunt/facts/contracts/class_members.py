"""What the objects of one of the project's classes surely do not have."""

from __future__ import annotations

import re

from bughunt.core.pattern import Pattern
from bughunt.facts.contracts.classes import is_closed, subclasses_of
from bughunt.facts.contracts.module_names import is_set_from_outside, is_untyped
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import own_classes
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import string_of

_OPEN_CLASS = Pattern(r"__getattr|__dict__|vars\(|this\[|\(this[,)]|\bProxy\(")


def class_lacks(repo: Repo, definition: ir.Class, name: str) -> bool:
    """And so does every subclass. A family of which nothing is made may be a mixin for code out of sight."""
    if definition.is_python and name.startswith("__"):
        return _never_binds(repo, definition, name)  # Python prefixes it with the class's name, so no other has it.
    if name.startswith("$"):
        return False  # The mark of a member that a framework injects.
    if not (
        is_untyped(definition.module.path) and is_closed(repo, definition) and _never_binds(repo, definition, name)
    ):
        return False
    heirs = subclasses_of(repo, definition)
    if heirs is None or not all(is_closed(repo, heir) and _never_binds(repo, heir, name) for heir in heirs):
        return False
    return not is_set_from_outside(repo, definition, name) and any(_is_used(repo, e) for e in (definition, *heirs))


def _never_binds(repo: Repo, definition: ir.Class, name: str) -> bool:
    return not any(
        each.module.problem
        or each.module.holds(b"setattr(", b".prototype")
        or _OPEN_CLASS.search(each.text)
        or (name in each.text and any(_may_bind(node, name) for node in each.find(ir.Node, deep=True)))
        for each in own_classes(repo, definition)
    )


def _may_bind(node: Node, name: str) -> bool:
    """Also a definition under an `if`, and an entry of `__slots__`."""
    if isinstance(node, ir.Member):
        return node.name == name and is_target(node)
    if isinstance(node, ir.Function | ir.Class):
        return node.name == name
    if isinstance(node, ir.Name):
        return node.id == name and node.function is None
    return string_of(node) == name or (isinstance(node, ir.Import) and node.local == name)


def is_target(member: ir.Member) -> bool:
    node: Node = member
    while isinstance(node.parent, ir.List | ir.Spread):
        node = node.parent
    return isinstance(node.parent, ir.Assign | ir.With | ir.Loop) and node.parent.target is node


def _is_used(repo: Repo, definition: ir.Class) -> bool:
    """Made, or asked for a member of its own. What is only handed to a framework gets members from it."""
    members = "|".join(re.escape(name) for each in own_classes(repo, definition) for name in declared_members(each))
    uses = re.compile(rf"(?<!class )(?<!\(new )\b{re.escape(definition.name)}(\(|\.({members or '$^'})\b)")
    return any(uses.search(repo.text(path)) for path in repo.mentioning(definition.name, definition.module.language))
