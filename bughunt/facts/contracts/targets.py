"""Which of the project's Python functions or classes an expression can stand for.

Most uses are sound, so a question starts from `likely_target`, and asks for all the others only of a suspect.
"""

from __future__ import annotations

from collections.abc import Callable

from bughunt.facts.contracts.classes import comes_first, is_listed, subclasses_of
from bughunt.facts.contracts.namesakes import definitions_named, namesake_method
from bughunt.facts.contracts.receivers import is_certain
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import Instance, definition_of, member_bindings, own_classes, resolve
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

Target = ir.Function | ir.Class


def likely_target(repo: Repo, use: Node) -> Target | None:
    """For a property, its getter."""
    if not isinstance(use, ir.Name | ir.Member):
        return None
    definition = definition_of(repo, use)
    if isinstance(definition, ir.Function):
        return definition
    value = resolve(repo, use)
    if isinstance(value, ir.Class):
        return value
    return namesake_method(repo, use) if isinstance(use, ir.Member) else None


def holds_for_all(repo: Repo, use: Node, test: Callable[[Target], object]) -> bool:
    """Whether the test is true of the likely target, and of every other that the use can have."""
    likely = likely_target(repo, use)
    targets = _all_targets(repo, use, likely) if likely and test(likely) else None
    return bool(targets and all(map(test, targets)))


def _all_targets(repo: Repo, use: Node, likely: Target) -> list[Target] | None:
    """With the subclasses' versions; None if there may be others."""
    if isinstance(likely, ir.Class):
        heirs = _heirs_behind(repo, use) if is_certain(repo, use) and _is_made_plainly(repo, likely) else None
        return None if heirs is None else [likely, *heirs]
    if not isinstance(use, ir.Member):
        return [likely] if likely.owner is None and is_certain(repo, use) else None
    if likely.owner and (_may_be_replaced(use, likely) or _is_unbound_by_super(use, likely)):
        return None
    if likely.owner and _is_interface(repo, likely.owner):
        return None
    if definition_of(repo, use) is not likely:
        return [*(definitions_named(repo, likely) or ())] or None
    if not is_certain(repo, use.base):
        return None
    if likely.owner is None:
        return [likely] if isinstance(resolve(repo, use.base), ir.Module) else None
    kind = _class_of(repo, use.base)
    if kind is None or use.name != likely.name or not comes_first(repo, likely.owner, kind):
        return None
    heirs = _heirs_behind(repo, use.base)
    versions = [each.site for heir in heirs or () for each in member_bindings(repo, Instance(heir), use.name)]
    functions = [each for each in versions if isinstance(each, ir.Function)]
    return [likely, *functions] if heirs is not None and len(functions) == len(versions) else None


def _is_interface(repo: Repo, definition: ir.Class) -> bool:
    """Its methods are declared without `self`, and what runs is an implementer's, which is no subclass."""
    bases = (base for each in own_classes(repo, definition) for base in each.bases)
    return any(is_listed(repo, base, "interfaces") for base in bases)


def _may_be_replaced(use: ir.Member, method: ir.Function) -> bool:
    """By an assignment, or by an option that names an attribute to add, as a relationship's way back does."""
    signs = (f".{use.name} = ", f'="{use.name}"', f"='{use.name}'", "__class__ = ")
    return any(each.module.holds(*(sign.encode() for sign in signs)) for each in (use, method))


def _is_unbound_by_super(use: ir.Member, method: ir.Function) -> bool:
    """In a class method, `super()` gives a plain method with nothing bound to its first parameter."""
    caller = use.function
    is_on_class = caller is not None and any(each.name == "cls" for each in caller.params[:1])
    return is_on_class and dotted(use.base) == "super()" and not method.decorators


def _is_made_plainly(repo: Repo, definition: ir.Class) -> bool:
    return all(
        "__new__" not in declared_members(each)
        and all(is_listed(repo, field.value, "empty_bases") for field in each.keywords)
        and all(is_listed(repo, mark, "construct_from_fields") for mark in each.decorators)
        for each in own_classes(repo, definition)
    )


def _class_of(repo: Repo, node: Node) -> ir.Class | None:
    value = resolve(repo, node)
    return value.of if isinstance(value, Instance) else value if isinstance(value, ir.Class) else None


def _heirs_behind(repo: Repo, node: Node) -> list[ir.Class] | None:
    """The subclasses that a class or object can really be: none where it is named or made on the spot."""
    made, kind = definition_of(repo, node), _class_of(repo, node)
    maker = definition_of(repo, made.callee) if isinstance(made, ir.Call) else made
    if isinstance(maker, ir.Class) or dotted(maker) == "super":
        return []
    if kind is None or any("Protocol" in base.text for base in kind.bases):
        return None
    return subclasses_of(repo, kind)
