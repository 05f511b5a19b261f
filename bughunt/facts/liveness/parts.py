"""The pieces of a file that can be dead by themselves: its functions, classes, methods and exports."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_STATIC = ("staticmethod", "classmethod")
_EXPORTS = ("module.exports", "exports")


class Part(NamedTuple):
    """`holder` is a method's class, or else the file. A file's own statements have neither it nor a `name`."""

    node: Node
    name: str = ""
    holder: Part | None = None

    @property
    def sole_owner(self) -> ir.Class | None:
        """The class of a static method, if it has no base that could call it."""
        method = self.node
        if not isinstance(method, ir.Function) or method.owner is None or method.owner.bases:
            return None
        is_static = "static" in method.modifiers or any(dotted(each) in _STATIC for each in method.decorators)
        return method.owner if is_static else None


def part_at(module: ir.Module, offset: int) -> Part:
    """No function's body is lowered to find it."""
    file = Part(module)
    part = _declared_by(spanning(module.body.statements, offset), offset, file) or file
    member = spanning(part.node.body.statements, offset) if isinstance(part.node, ir.Class) else None
    method = member.value if isinstance(member, ir.Assign) else member
    return Part(method, method.name, part) if isinstance(method, ir.Function) and method.name else part


def spanning(nodes: Sequence[Node], offset: int) -> Node | None:
    index = bisect_right(nodes, offset, key=lambda node: node.start) - 1
    return nodes[index] if index >= 0 and offset < nodes[index].end else None


def _declared_by(statement: Node | None, offset: int, file: Part) -> Part | None:
    """What a file exports as a whole has no name: each importer gives it one."""
    match statement:
        case ir.Function() | ir.Class():
            is_default = "export default" in statement.module.line_text(statement.line)
            return Part(statement, "" if is_default else statement.name, file)
        case ir.Export(name=name, value=ir.Name()) if name != "default":
            return Part(statement, name, file)
        case ir.Assign(target=ir.Name(id=name), value=ir.Function() | ir.Class() as value):
            return Part(value, name, file)
        case ir.Assign(target=ir.Member() as target, value=Node() as value) if not statement.is_python:
            if dotted(target.base) in _EXPORTS:
                return _exported(statement, value, target.name, offset, file)
            if dotted(target) in _EXPORTS and isinstance(value, ir.Class):
                return Part(value, "", file)
            field = spanning(value.fields, offset) if dotted(target) in _EXPORTS and type(value) is ir.Record else None
            if isinstance(field, ir.Field) and field.key:
                return _exported(field, field.value, field.key, offset, file)
    return None


def _exported(entry: Node, value: Node, name: str, offset: int, file: Part) -> Part | None:
    """A function, or one that is only wrapped, as in `save: inTransaction(save)`. The wrapper runs at load."""
    if isinstance(value, ir.Function | ir.Class):
        return Part(value, name, file)
    is_wrapped = isinstance(value, ir.Call) and any(dotted(each).lstrip("_") == name for each in value.args)
    is_in_wrapper = isinstance(value, ir.Call) and spanning([value.callee], offset)
    return Part(entry, name, file) if isinstance(value, ir.Name) or (is_wrapped and not is_in_wrapper) else None
