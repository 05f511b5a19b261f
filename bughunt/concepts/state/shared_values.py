"""Containers that live on between calls, and the places that change them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.dataflow import inputs_of
from bughunt.resolve.mutation import GROWS, mutation_through
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import Variable, reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, user_of

_CONTAINERS = frozenset({"list", "dict", "set", "defaultdict", "OrderedDict", "deque", "Map", "Set", "Array"})
_KEPT_ON_PURPOSE = Pattern(
    r"cache|memo|regist|singleton|instances|pool|listener|handler|subscriber|hooks|plugins|locks?$"
)
_SETS_UP = frozenset({"register", "init", "setup", "configure", "install", "load", "subclass"})


class Leak(NamedTuple):
    """`change` alters the container made at `origin`, which it reaches by the name `alias`."""

    origin: Node
    alias: Node
    change: Node


def is_container(node: Node | None) -> bool:
    if isinstance(node, ir.List):
        return node.kind != "tuple"
    return isinstance(node, ir.Record) or (isinstance(node, ir.Call) and node.name in _CONTAINERS)


def is_kept_on_purpose(name: str) -> bool:
    return bool(_KEPT_ON_PURPOSE.search(name))


def sets_up(function: ir.Function) -> bool:
    return not _SETS_UP.isdisjoint(words(function.name)) and function.name != "__init__"


def carries_input(change: Node) -> bool:
    """Whether what is put in comes from the function's parameters."""
    if isinstance(change, ir.Assign):
        added = [change.value, *(index.key for index in change.target.find(ir.Index))]
    else:
        added = [*change.args, *change.keywords] if isinstance(change, ir.Call) else list(change.children())
    return any(_is_from_params(part) for part in added if part)


def is_decided_by_input(change: Node) -> bool:
    """Whether something is added to a list only for certain arguments, as a validation error is."""
    branch = change.enclosing(ir.If)
    return isinstance(change, ir.Call) and change.name in GROWS and branch is not None and _is_from_params(branch.test)


def _is_from_params(value: Node) -> bool:
    params = (each.site for each in inputs_of(value) if isinstance(each.site, ir.Param))
    return any(param.name not in ("self", "cls") and param.scope.contains(value) for param in params)


def changes_through(name: Node) -> Iterator[tuple[ir.Name, Node]]:
    """The mutations made through the variable that `name` binds, while it may still hold that value."""
    variable = variable_of(name)
    for use in variable.uses if variable else ():
        if (change := mutation_through(use)) and any(binding.target is name for binding in reaching(use)):
            yield use, change


def changes_to_result(value: Node) -> Iterator[tuple[Node, Node]]:
    """The mutations of an expression's value, made on the spot or through the variable that takes it."""
    value, user = user_of(value)
    if isinstance(user, ir.Op) and user.operator in ("or", "??"):
        value, user = user, user.parent
    if change := mutation_through(value):
        yield value, change
    elif isinstance(user, ir.Assign) and user.value is value and user.operator == "=":
        yield from ((use, each) for use, each in changes_through(user.target) if len(reaching(use)) == 1)


@memoised
def module_containers(repo: Repo, module: ir.Module) -> list[Variable]:
    """Top-level variables that are given a container once."""
    assigns = (each for each in module.body.statements if isinstance(each, ir.Assign) and is_container(each.value))
    variables = (variable_of(assign.target) for assign in assigns)
    return [variable for variable in variables if variable and len(variable.bindings) == 1]


def aliased_changes(variable: Variable) -> Iterator[Leak]:
    """`options = DEFAULTS` followed by a change to `options`, and `Object.assign(DEFAULTS, …)` used as a copy."""
    origin = variable.own[0].site
    for use in variable.uses:
        if use.function is None:
            continue
        for alias, change in changes_to_result(use):
            is_assign_as_copy = isinstance(change, ir.Call) and dotted(change.callee) == "Object.assign"
            if alias is not use or (is_assign_as_copy and not isinstance(change.parent, ir.Block)):
                yield Leak(origin, alias, change)


def is_returned_whole(variable: Variable, function: ir.Function) -> bool:
    """Whether the function hands back the container itself, or something made of all of it."""
    uses = (use for use in variable.uses if use.scope is function and use.enclosing(ir.Return))
    return any(not isinstance(use.parent, ir.Index | ir.Member) or use.parent.text.endswith(".join") for use in uses)
