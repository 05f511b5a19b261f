"""Uses of a caught Python error that raise another."""

from __future__ import annotations

import builtins
from collections.abc import Iterator

from bughunt.concepts.failures.python_version import is_python_3
from bughunt.concepts.forms import is_caught_as
from bughunt.resolve.variables import reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.shapes import dotted, string_of


def crashes_in(handler: ir.Catch) -> Iterator[tuple[ir.Name, str]]:
    variable = variable_of(handler.target) if handler.target else None
    for use in variable.uses if variable else ():
        error = _error_from(use, handler) if handler.contains(use) else None
        if error is None or is_caught_as(use, error) or [each.site for each in reaching(use)] != [handler]:
            continue
        if not any(use.id == name.id for each in conditions_at(use) for name in each.test.find(ir.Name)):
            yield use, error


def _error_from(use: ir.Name, handler: ir.Catch) -> str | None:
    user = use.parent
    if isinstance(user, ir.Op) and user.operator == "+":
        is_text = any(isinstance(each, ir.Template) or string_of(each) is not None for each in user.operands)
        return "TypeError" if is_text else None
    is_built_in = all(hasattr(builtins, dotted(each)) and not variable_of(each) for each in handler.types)
    is_set = user is not None and isinstance(user.parent, ir.Assign) and user.parent.target is user
    is_read = isinstance(user, ir.Member) and user.name == "message" and not is_set
    return "AttributeError" if is_read and is_built_in and is_python_3(use.module) else None
