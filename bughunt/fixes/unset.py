"""Variables that a handler or `finally` may find unset."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.fixes.edits import Edit
from bughunt.fixes.statements import put_before
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before
from bughunt.syntax.ir import Node


def is_first_set_in(attempt: ir.Try, name: Node) -> bool:
    """Whether the `try` gives the variable its first real value."""
    variable = variable_of(name)
    return variable is not None and any(attempt.body.contains(each.site) for each in variable.own)


def preset(attempt: ir.Try, name: Node) -> Iterator[Edit]:
    """`name = None` before a Python `try`, unless it already has a value there."""
    variable = variable_of(name)
    earlier = (each for each in (variable.own if variable else ()) if not each.is_bare_declaration)
    if name.is_python and not any(isinstance(e.site, ir.Param) or always_before(e.site, attempt) for e in earlier):
        yield put_before(attempt, f"{name.text} = None")


def is_set(name: Node) -> str:
    return f"{name.text} is not None" if name.is_python else name.text


def if_set(name: Node, code: str) -> str:
    """A template that runs one line only when the variable has its value."""
    return f"if {is_set(name)}:\n\t{code}" if name.is_python else f"if ({is_set(name)}) {code}"
