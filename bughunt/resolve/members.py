"""The names that a module exports and that a class declares."""

from __future__ import annotations

from collections import defaultdict
from functools import cache

from bughunt.resolve.imports import imported_path
from bughunt.resolve.repo import Repo, memoised_cyclic
from bughunt.resolve.variables import Binding, top_level
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

DEFAULT = "default"
SELF_NAMES = frozenset({"self", "this", "cls"})


@memoised_cyclic
def exported(repo: Repo, module: ir.Module, name: str) -> list[Binding] | None:
    """What importers get for `name`, through `export *` and `import *`."""
    if bindings := _explicit_exports(module).get(name):
        return bindings
    if variable := top_level(module, name):
        values = [binding for binding in variable.bindings if not isinstance(binding.site, ir.TypeDef)]
        return values or variable.bindings
    paths = [imported_path(repo, module, each.source) for each in module.find(ir.Import) if each.local == "*"]
    word = name.encode()
    for path in filter(None, paths):
        content = repo.text(path).encode()
        # A barrel can name hundreds of files; only those that could hold the name are parsed.
        if word in content or any(each in content for each in (b"export *", b"export type *", b"import *")):
            source = repo.module(path)
            if source and (bindings := exported(repo, source, name)):
                return bindings
    return None


def commonjs_value(module: ir.Module) -> Binding | None:
    """The assignment to `module.exports`."""
    bindings = _explicit_exports(module).get("module.exports")
    return bindings[-1] if bindings else None


@cache
def _explicit_exports(module: ir.Module) -> dict[str, list[Binding]]:
    exports = {export.name: [Binding(export, export)] for export in module.find(ir.Export)}
    exports |= {each.local: [Binding(each, each)] for each in module.find(ir.Import) if each.is_reexport}
    for assign in () if module.is_python else module.find(ir.Assign):
        if isinstance(assign.target, ir.Member):
            if dotted(assign.target) == "module.exports":
                exports["module.exports"] = [Binding(assign, assign.target)]
                fields = assign.value.fields if isinstance(assign.value, ir.Record) else ()
                exports |= {field.key: [Binding(field, field)] for field in fields if field.key}
            elif dotted(assign.target.base) in ("module.exports", "exports"):
                exports[assign.target.name] = [Binding(assign, assign.target)]
    return exports


@cache
def declared_members(definition: ir.Class) -> dict[str, list[Binding]]:
    """Methods, fields and nested classes, as the class body itself declares them."""
    members = defaultdict(list)
    for statement in definition.body.statements:
        if isinstance(statement, ir.Function | ir.Class):
            members[statement.name].append(Binding(statement, statement))
        elif isinstance(statement, ir.Assign) and isinstance(statement.target, ir.Name):
            members[statement.target.id].append(Binding(statement, statement.target))
    return dict(members)


def _is_static(member: Binding) -> bool:
    return isinstance(member.site, ir.Function) and "static" in member.site.modifiers


@cache
def own_member(definition: ir.Class, name: str, on_class: bool) -> list[Binding]:
    """A member's bindings in one class, with the `self.name = …` of its methods.

    Where a static and an instance member share the name, `on_class` chooses between them.
    """
    bindings = list(declared_members(definition).get(name, ()))
    bindings = [each for each in bindings if _is_static(each) == on_class] or bindings
    if bindings and isinstance(bindings[-1].site, ir.Function):
        return bindings[-1:]  # Earlier ones are overloads.
    source, spelled = definition.module.source, (("self." if definition.is_python else "this.") + name).encode()
    for method in definition.body.statements:
        if isinstance(method, ir.Function):
            if method.name == "constructor":
                bindings += [Binding(p, p.target) for p in method.params if p.is_field and p.name == name]
            if source.find(spelled, method.start, method.end) >= 0:
                assigns = method.find(ir.Assign, deep=True)
                bindings += [Binding(a, a.target) for a in assigns if dotted(a.target) == spelled.decode()]
    return bindings
