"""Literal values and option records behind names."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.resolve.mutation import mutations_of
from bughunt.resolve.repo import Repo, memoised, memoised_cyclic
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import string_of


class Options(NamedTuple):
    """Keys that are or may be set. Unless `is_complete`, a key that is missing here is unknown, not absent."""

    values: dict[str, Node]
    is_complete: bool

    def lacks(self, *keys: str) -> bool:
        return self.is_complete and not any(key in self.values for key in keys)


def constant_of(repo: Repo, node: Node | None) -> str | int | float | bool | None:
    """The literal that a node stands for; None if there is none, or it is null."""
    definition = definition_of(repo, node) if node else None
    return definition.value if isinstance(definition, ir.Literal) else None


def items_of(repo: Repo, node: Node | None) -> list[Node] | None:
    """The items of a written-out list that nothing spreads into or changes."""
    definition = definition_of(repo, node) if node else None
    if not isinstance(definition, ir.List) or any(isinstance(item, ir.Spread) for item in definition.items):
        return None
    return None if changes_to(definition) else definition.items


def changes_to(literal: Node) -> list[Node]:
    """The mutations made through the variable that a literal is assigned to."""
    holder = literal.parent
    variable = variable_of(holder.target) if isinstance(holder, ir.Assign) else None
    return mutations_of(variable) if variable else []


def options_of(repo: Repo, node: Node | None) -> Options:
    """A record's keys, through names, spreads, conditionals and later `record.key = …`. No node has no keys."""
    return Options({}, True) if node is None else _options(repo, node) or Options({}, False)


@memoised
def call_options(repo: Repo, call: ir.Call, position: int | None = None) -> Options:
    """Python's keyword arguments, or JavaScript's record at `position` (by default the last argument)."""
    if call.is_python:
        return _merged(repo, list(call.keywords))
    if any(isinstance(argument, ir.Spread) for argument in call.args):
        return Options({}, False)
    return options_of(repo, call.argument(max(len(call.args) - 1, 0) if position is None else position))


@memoised_cyclic
def _options(repo: Repo, node: Node) -> Options | None:
    definition = definition_of(repo, node)
    match definition:
        case ir.Record():
            values, is_complete = _merged(repo, definition.fields)
        case ir.Call(name="dict", args=[], receiver=None):
            values, is_complete = _merged(repo, list(definition.keywords))
        case ir.Op(operator="?:" | "and"):
            arms = [options_of(repo, operand) for operand in definition.operands[1:]]
            return Options({k: v for arm in arms for k, v in arm.values.items()}, all(arm.is_complete for arm in arms))
        case ir.Literal() | ir.Template() | ir.List() | ir.Function():
            return Options({}, True)
        case _:
            return None
    for change in changes_to(definition):
        target = change.target if isinstance(change, ir.Assign) else None
        key = (
            target.name
            if isinstance(target, ir.Member)
            else string_of(target.key)
            if isinstance(target, ir.Index)
            else None
        )
        if (
            key
            and isinstance(change, ir.Assign)
            and change.value
            and isinstance(target, ir.Member | ir.Index)
            and isinstance(target.base, ir.Name)
        ):
            values[key] = change.value
        else:
            is_complete = False
    return Options(values, is_complete)


def _merged(repo: Repo, fields: list[ir.Field]) -> Options:
    values: dict[str, Node] = {}
    is_complete = True
    for field in fields:
        if field.key is not None:
            values[field.key] = field.value
        else:
            spread = options_of(repo, field.value.value) if isinstance(field.value, ir.Spread) else Options({}, False)
            values |= spread.values
            is_complete = is_complete and spread.is_complete
    return Options(values, is_complete)
