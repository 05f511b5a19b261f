"""Where a child's output is collected: a host's fields and top-level variables, and a worker's own captures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.forms import is_overwritten
from bughunt.concepts.processes.channels import received_by_child
from bughunt.core.pattern import Pattern
from bughunt.resolve.mutation import GROWS, mutation_through
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call

_BUFFER = Pattern(r"out|buf|stdout|stderr|chunks|response|reply")
_STREAMS = ("stdin", "stdout", "stderr", "stdio")
_EMPTY = ("''", '""', "[]", "null", "None")


class Buffer(NamedTuple):
    """`holder` is the Class, the Module or a worker's Loop.

    `resets` are the mentions, after start-up, that assign, clear or cut it.
    """

    name: str
    holder: Node
    growths: list[Node]
    resets: list[Node]
    is_read: bool

    @property
    def emptyings(self) -> list[Node]:
        values = ((each, each.parent.value) for each in self.resets if isinstance(each.parent, ir.Assign))
        return [each for each, value in values if value and value.text.lstrip("b") in _EMPTY]


def buffer_groups(repo: Repo, module: ir.Module) -> Iterator[list[Buffer]]:
    """Those of each class, the module's own, and each capture."""
    for owner in module.find(ir.Class, deep=True) if module.mentions(b"std") else ():
        fields: dict[str, list[Node]] = {}
        is_host = any(stream in owner.text.lower() for stream in _STREAMS)
        for member in owner.find(ir.Member, deep=True) if is_host else ():
            if dotted(member.base) in ("self", "this") and _BUFFER.search(member.name):
                fields.setdefault(member.name, []).append(member)
        yield [_buffer(name, owner, mentions) for name, mentions in fields.items()]
    declared = module.find(ir.Assign) if module.holds(b"stdout") else ()
    variables = {variable_of(each.target): None for each in declared if _BUFFER.search(dotted(each.target))}
    yield [
        _buffer(each.name, module, [*(binding.target for binding in each.bindings[1:]), *each.uses])
        for each in filter(None, variables)
    ]
    yield from ([each] for each in _captures(repo, module))


def _captures(repo: Repo, module: ir.Module) -> Iterator[Buffer]:
    """A `StringIO` that outlives the loop in which it is read for each request. Any other use of it may empty it."""
    for assign in module.find(ir.Assign, deep=True) if module.holds(b"StringIO") else ():
        is_made = isinstance(assign.value, ir.Call) and assign.value.name == "StringIO"
        variable = variable_of(assign.target) if is_made else None
        if variable is None or len(variable.bindings) > 1:
            continue
        reads = [use for use in variable.uses if (call := next_call(use)) and call.name == "getvalue"]
        growths: list[Node] = [use for use in variable.uses if _replaces_stream(use)]
        loop = reads[0].enclosing(ir.Loop) if reads and growths else None
        if loop and not loop.contains(assign) and any(map(loop.contains, received_by_child(repo, module))):
            others: list[Node] = [use for use in variable.uses if use not in reads and use not in growths]
            yield Buffer(variable.name, loop, growths, others, is_read=True)


def _replaces_stream(use: Node) -> bool:
    user = use.parent
    if isinstance(user, ir.Call):
        return user.name in ("redirect_stdout", "redirect_stderr")
    return isinstance(user, ir.Assign) and dotted(user.target) in ("sys.stdout", "sys.stderr")


def _buffer(name: str, holder: Node, mentions: list[Node]) -> Buffer:
    others = [each for each in mentions if not _growth(each)]
    resets = [each for each in others if (is_overwritten(each) and not _is_start_up(each)) or mutation_through(each)]
    return Buffer(
        name, holder, list(filter(None, map(_growth, mentions))), resets, not all(map(is_overwritten, others))
    )


def _growth(mention: Node) -> Node | None:
    parent, call = mention.parent, next_call(mention)
    if isinstance(parent, ir.Assign) and parent.target is mention and parent.operator == "+=":
        return parent
    return call if call and call.name in GROWS else None


def _is_start_up(mention: Node) -> bool:
    return mention.function is not None and mention.function.name in ("constructor", "__init__")
