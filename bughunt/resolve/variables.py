"""Which variable a name is, where it is set, and which of those settings reach a use."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, can_follow
from bughunt.syntax.ir import Node

Key = str | int | None


class Binding(NamedTuple):
    """One place that gives a name a value.

    `site` is an Assign, Param, Import, Function, Class, TypeDef, Loop, With, Catch, Field or Export. `keys` is the way
    down a destructuring pattern, with None for a rest element or a computed key.
    """

    site: Node
    target: Node
    keys: tuple[Key, ...] = ()

    @property
    def value(self) -> Node | None:
        """The expression that a plain, undestructured assignment gives."""
        site = self.site
        if isinstance(site, ir.Field | ir.Export) or (isinstance(site, ir.Assign) and site.operator == "="):
            return None if self.keys else site.value
        return None

    @property
    def annotation(self) -> ir.TypeRef | None:
        return self.site.annotation if isinstance(self.site, ir.Assign | ir.Param) else None

    @property
    def is_bare_declaration(self) -> bool:
        return isinstance(self.site, ir.Assign) and self.site.value is None


class Variable:
    """A name declared in `scope` and visible within `region`."""

    def __init__(self, name: str, scope: ir.Scope, region: Node) -> None:
        self.name = name
        self.scope = scope
        self.region = region
        self.own: list[Binding] = []

    @cached_property
    def bindings(self) -> list[Binding]:
        """Every binding, those in nested functions too."""
        return [*self.own, *self.foreign]

    @cached_property
    def foreign(self) -> list[Binding]:
        """Assignments made from nested functions."""
        site = self.own[0].site
        if self.scope.is_python:
            is_writable = self.name in _declared_outer(self.scope.home)
        else:
            is_writable = isinstance(site, ir.Param) or (isinstance(site, ir.Assign) and site.declares != "const")
        nested = self._functions_naming(self.scope) if is_writable else ()
        writes = (write for function in nested for write in _table(function).outer_writes.get(self.name, ()))
        return [write for write in writes if variable_of(write.target) is self]

    @cached_property
    def uses(self) -> list[ir.Name]:
        """Every mention that is not a binding, in source order, in nested functions too."""
        targets = {binding.target for binding in self.bindings}
        names = (
            name
            for scope in (self.scope, *self._functions_naming(self.scope))
            for name in _names(scope).get(self.name, ())
        )
        return sorted((n for n in names if n not in targets and variable_of(n) is self), key=lambda name: name.start)

    def _functions_naming(self, scope: ir.Scope) -> Iterator[ir.Function]:
        source, word = scope.home.source, self.name.encode()
        for function in scope.find(ir.Function):
            if source.find(word, function.start, function.end) >= 0:
                yield function
                yield from self._functions_naming(function)


class _Table(NamedTuple):
    variables: dict[str, dict[Node, Variable]]
    outer_writes: dict[str, list[Binding]]


def variable_of(name: Node) -> Variable | None:
    """None for a built-in or global that the file never binds."""
    return variable_named(name.id, name) if isinstance(name, ir.Name) else None


def variable_named(name: str, place: Node) -> Variable | None:
    """What `name` would mean if it were written at `place`."""
    scope = place.scope
    while True:
        by_region = _table(scope).variables.get(name)
        if by_region and (variable := _innermost(by_region, place, scope)):
            return variable
        if isinstance(scope, ir.Module):
            return None
        scope = scope.scope


def top_level(module: ir.Module, name: str) -> Variable | None:
    return _table(module).variables.get(name, {}).get(module)


def _innermost(by_region: dict[Node, Variable], place: Node, scope: ir.Scope) -> Variable | None:
    if len(by_region) == 1 and scope in by_region:
        return by_region[scope]
    for region in place.ancestors():
        if variable := by_region.get(region):
            # A Python class's names are seen by the rest of its body, but not by its methods.
            is_member = isinstance(region.parent, ir.Class)
            if not is_member or (place.scope is scope and variable.own[0].site.end <= place.start):
                return variable
    return None


@cache
def reaching(name: ir.Name) -> list[Binding]:
    """The bindings whose value the name can have where it stands, oldest first."""
    variable = variable_of(name)
    if variable is None:
        return []
    if len(variable.bindings) == 1 or name.scope is not variable.scope:
        return variable.bindings
    own = variable.own
    count = bisect_right(own, name.start, key=_takes_effect)
    found, settled = [], None
    for index in range(count - 1, -1, -1):
        binding = own[index]
        if can_follow(binding.target, name):
            found.append(binding)
            if _settles(binding, name):
                settled = binding.target
                break
    found.reverse()
    loops = [node for node in name.ancestors() if isinstance(node, ir.Loop) and node.scope is name.scope]
    if loops := [loop for loop in loops if settled is None or not loop.contains(settled)]:
        found += own[count : bisect_right(own, loops[-1].end, key=_takes_effect)]
    return [*found, *variable.foreign] or own


def _takes_effect(binding: Binding) -> int:
    site = binding.site
    if isinstance(site, ir.Loop):
        return site.start if isinstance(site.parent, ir.Comprehension) else site.body.start
    return site.end if isinstance(site, ir.Assign) else binding.target.start


def _settles(binding: Binding, name: ir.Name) -> bool:
    site = binding.site
    if isinstance(site, ir.Loop | ir.With | ir.Catch):
        return site.body.contains(name)
    return isinstance(site, ir.Param) or always_before(site, name)


def bound_by(site: Node, target: Node | None, keys: tuple[Key, ...] = ()) -> Iterator[Binding]:
    """The names in a target, which may be a destructuring pattern."""
    match target:
        case ir.Name():
            yield Binding(site, target, keys)
        case ir.List():
            for position, item in enumerate(target.items):
                yield from bound_by(site, item, (*keys, None if isinstance(item, ir.Spread) else position))
        case ir.Record():
            for field in target.fields:
                yield from bound_by(site, field.value, (*keys, field.key))
        case ir.Spread():
            yield from bound_by(site, target.value, keys)
        case ir.Op(operator="default"):
            yield from bound_by(site, target.operands[0], keys)


@cache
def _declared_outer(module: ir.Module) -> frozenset[str]:
    """The names after `global` and `nonlocal`, read from the text so that no function need be lowered."""
    lists = re.findall(rb"(?:global|nonlocal) +([\w, ]+)", module.source)
    return frozenset(name.strip().decode() for names in lists for name in names.split(b","))


@cache
def _names(scope: ir.Scope) -> dict[str, list[ir.Name]]:
    names = defaultdict(list)
    for name in scope.find(ir.Name):
        names[name.id].append(name)
    return names


@cache
def _table(scope: ir.Scope) -> _Table:
    table = _Table({}, defaultdict(list))
    shared = {
        name.id
        for op in (scope.find(ir.Op) if scope.is_python and isinstance(scope, ir.Function) else ())
        if op.operator in ("global", "nonlocal")
        for name in op.find(ir.Name)
    }
    writes = []
    for name, binding in _bindings(scope):
        region = None if name in shared else _region(binding.site, scope)
        if region is None:
            writes.append((name, binding))
        elif scope.is_python or not isinstance(region.parent, ir.Class):
            by_region = table.variables.setdefault(name, {})
            if region not in by_region:
                by_region[region] = Variable(name, scope, region)
            by_region[region].own.append(binding)
    for name, binding in writes:
        variable = _innermost(table.variables[name], binding.target, scope) if name in table.variables else None
        (variable.own if variable else table.outer_writes[name]).append(binding)
    for by_region in table.variables.values():
        for variable in by_region.values():
            if len(variable.own) > 1:
                variable.own.sort(key=_takes_effect)
    return table


def _bindings(scope: ir.Scope) -> Iterator[tuple[str, Binding]]:
    for imported in scope.find(ir.Import):
        if not imported.is_reexport:
            yield imported.local, Binding(imported, imported)
    definitions: list[ir.Function | ir.Class | ir.TypeDef] = [
        *scope.find(ir.Function),
        *scope.find(ir.Class),
        *scope.find(ir.TypeDef),
    ]
    for definition in definitions:
        if isinstance(definition.parent, ir.Block):
            yield definition.name, Binding(definition, definition)
    sites: list[ir.Param | ir.Assign | ir.Loop | ir.With | ir.Catch] = [
        *scope.find(ir.Param),
        *scope.find(ir.Assign),
        *scope.find(ir.Loop),
        *scope.find(ir.With),
        *scope.find(ir.Catch),
    ]
    for site in sites:
        for binding in bound_by(site, site.target):
            assert isinstance(binding.target, ir.Name)
            yield binding.target.id, binding


def _region(site: Node, scope: ir.Scope) -> Node | None:
    """Where the name that `site` declares is visible; None if it only assigns to one declared elsewhere."""
    holder = site.parent
    if holder is not None and isinstance(holder.parent, ir.Class):
        return holder
    if scope.is_python:
        return (isinstance(site, ir.Loop) and site.enclosing(ir.Comprehension)) or scope
    if isinstance(site, ir.Loop | ir.Catch):
        return site
    if isinstance(site, ir.Assign) and site.declares != "var":
        if not site.declares:
            return None
        loop = holder.parent if holder is not None else None
        return (
            scope if holder is scope.body else loop if isinstance(loop, ir.Loop) and loop.start_up is holder else holder
        )
    return scope


def is_parameter(node: Node | None) -> bool:
    variable = variable_of(node) if node else None
    return variable is not None and isinstance(variable.own[0].site, ir.Param)


def uses_reached_by(target: Node) -> list[ir.Name]:
    """The reads of a variable that may see the value that this target was given."""
    variable = variable_of(target)
    return _uses_by_target(variable).get(target, []) if variable else []


@cache
def _uses_by_target(variable: Variable) -> dict[Node, list[ir.Name]]:
    grouped: dict[Node, list[ir.Name]] = {}
    for use in variable.uses:
        for target in {binding.target for binding in reaching(use)}:
            grouped.setdefault(target, []).append(use)
    return grouped
