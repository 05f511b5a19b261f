"""Where a value comes from, within one function and the functions around it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from bughunt.resolve.mutation import mutations_of
from bughunt.resolve.variables import Binding, reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_MAX_SOURCES = 200


def source_of(binding: Binding) -> Node | None:
    """The expression that a binding takes its value, or a part of it, from."""
    site = binding.site
    if isinstance(site, ir.Assign | ir.With):
        return site.value
    return site.source if isinstance(site, ir.Loop) else None


@cache
def inputs_of(node: Node) -> tuple[Binding, ...]:
    """Every local binding that feeds an expression, directly or through others, nearest first."""
    found: dict[Binding, None] = {}
    expressions = [node]
    for expression in expressions:
        for name in expression.find(ir.Name, deep=True):
            for binding in reaching(name):
                if binding not in found and len(found) < _MAX_SOURCES:
                    found[binding] = None
                    expressions += _feeding(binding)
    return tuple(found)


def _feeding(binding: Binding) -> Iterator[Node]:
    if binding.site.function is None and not isinstance(binding.site, ir.Assign | ir.Loop | ir.With):
        return
    if (source := source_of(binding)) and not isinstance(source, ir.Function | ir.Class):
        yield source
    if isinstance(source, ir.List | ir.Record) and (variable := variable_of(binding.target)):
        yield from mutations_of(variable)


def depends_on_site(node: Node, site: Node) -> bool:
    """Whether the expression is computed from what a Param, Loop, Assign or other site binds."""
    return any(binding.site is site for binding in inputs_of(node))
