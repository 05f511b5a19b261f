"""Defaults that read the clock or make an id while their file loads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.state.roles import state_role
from bughunt.core.pattern import Pattern
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_OPTIONS = ("default", "defaultValue", "onupdate", "load_default", "missing")
_DECLARES_FIELD = Pattern(r"(field|column|column\w+|schema|define|init|prop|property|query|form|body)$")
_DOCUMENTS_FIELD = Pattern(r"api(model|response)?(property|query|body)")
_KEEPS_THE_VALUE = ("str", "int", "isoformat", "timestamp", "date", "replace", "strftime", "toISOString", "toDate")


class FrozenDefault(NamedTuple):
    """`role` is "clock" or "unique". `site` is the parameter, or the whole default of a field called `name`."""

    call: ir.Call
    role: str
    site: Node
    name: str


@found_at(ir.Call)
def frozen_defaults(repo: Repo, call: ir.Call) -> Iterator[FrozenDefault]:
    scope = call.function
    if scope and not (call.is_python and scope.function is None and call.end <= scope.body.start):
        return
    role = state_role(repo, call)
    if role not in ("clock", "unique") or (role == "clock" and _names_a_moment(call)):
        return
    value = _whole_value(call)
    if isinstance(value.parent, ir.Param):
        yield FrozenDefault(call, role, value.parent, value.parent.name)
    elif name := _field_defaulted_by(value):
        yield FrozenDefault(call, role, value, name)


def _names_a_moment(call: ir.Call) -> bool:
    """`new Date(0)`. Python's argument is a time zone."""
    return bool(call.args) and not call.is_python


def _whole_value(node: Node) -> Node:
    """With the conversions and offsets around it."""
    user = node.parent
    is_kept = (
        (isinstance(user, ir.Member) and user.name in (*_KEEPS_THE_VALUE, "hex"))
        or (isinstance(user, ir.Call) and user.name in _KEEPS_THE_VALUE)
        or (isinstance(user, ir.Op) and user.operator in ("+", "-"))
    )
    return _whole_value(user) if user and is_kept else node


def _field_defaulted_by(value: Node) -> str | None:
    user = value.parent
    if isinstance(user, ir.Assign):
        owner = user.parent.parent if user.parent else None
        is_field = value.is_python and user.annotation and isinstance(owner, ir.Class) and _has_fields(owner)
        return user.target.text if is_field and "ClassVar" not in user.text else None
    declaration = value.enclosing(ir.Call)
    if declaration is None or _DOCUMENTS_FIELD.fullmatch(declaration.name.lower()):
        return None
    is_option = isinstance(user, ir.Field) and user.key in _OPTIONS and _DECLARES_FIELD.search(declaration.name.lower())
    is_chained = user is declaration and declaration.name in ("default", "$default") and declaration.receiver
    if is_chained and any(isinstance(each, ir.Call) and each.name == "partial" for each in declaration.ancestors()):
        return None  # Before Zod 4, an optional field that is missing gets no default.
    return _name_of(user, declaration) if user and (is_option or is_chained) else None


def _has_fields(definition: ir.Class) -> bool:
    marks = [dotted(each).removesuffix("()") for each in (*definition.decorators, *definition.bases)]
    return any(mark.endswith(("dataclass", "BaseModel", "SQLModel", "NamedTuple")) for mark in marks)


def _name_of(option: Node, declaration: ir.Call) -> str | None:
    for holder in option.ancestors():
        if isinstance(holder, ir.Field) and holder.key:
            return holder.key
        if isinstance(holder, ir.Assign | ir.Param):
            return holder.target.text
    return string_of(declaration.argument(0))
