"""What an expression stands for, across variables, imports, members, annotations and returns.

`definition_of` is exact and gives a node. `resolve` says what kind of thing a value is, on the best evidence.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bughunt.resolve.construction import always_substitutes, substitutes_from
from bughunt.resolve.imports import imported_path
from bughunt.resolve.members import DEFAULT, SELF_NAMES, commonjs_value, declared_members, exported, own_member
from bughunt.resolve.repo import Repo, memoised_cyclic
from bughunt.resolve.variables import Binding, Key, reaching, variable_named, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, string_of

_TRANSPARENT_TYPES = frozenset(
    {"|", "&", "Promise", "Awaitable", "Annotated", "Final", "ClassVar", "Readonly", "Awaited", "Mapped", "NonNullable"}
    | {"Pick", "Omit", "Partial", "Required"}
)
_YIELDING_TYPES = frozenset({"Iterator", "Generator", "AsyncIterator", "AsyncGenerator", "ContextManager"})
_VAGUE_TYPES = frozenset({"?", "()", "=>", "null", "undefined", "literal", "any", "unknown", "Any", "object", "Self"})
_ALIAS_FORMS = ("typing.Annotated", "typing_extensions.Annotated", "typing.Optional")
_GLOBAL_SLOTS = ("global.", "globalThis.")
_CONTAINERS = ("typedi", "tsyringe", "inversify", "@nestjs/core")
"""Their `get(Service)` and `resolve(Service)` give an instance of the class."""
_PASS_THROUGH = ("react.cache", "axios-cookiejar-support.wrapper")
_LONGEST_ORIGIN = 300
_CANDIDATES = 3


class External(NamedTuple):
    """Something from outside the repository, by the way to it: `psycopg2.connect().cursor()`."""

    name: str


class Instance(NamedTuple):
    of: ir.Class


Value = External | Instance | ir.Function | ir.Class | ir.Module | ir.Record | ir.TypeRef
"""A TypeRef is an object known only by its TypeScript shape."""


def origin_of(repo: Repo, node: Node) -> str:
    """The External's name, or "" for anything else. A built-in or global is its own name, such as `JSON.parse`."""
    value = resolve(repo, node)
    return value.name if isinstance(value, External) else ""


def definition_of(repo: Repo, node: Node) -> Node:
    """Follows names, imports and members while each has exactly one value; the node itself if it has not.

    It ends at an expression, a Function, a Class or a Module, or at the Name of a parameter or loop variable.
    """
    return _definition(repo, node) or node


@memoised_cyclic
def _definition(repo: Repo, node: Node) -> Node | None:
    if isinstance(node, ir.Assign) and node.operator == "=" and node.value:
        return definition_of(repo, node.value)
    bindings = [binding for binding in bindings_of(repo, node) if not binding.is_bare_declaration]
    return _defined_by(repo, bindings[0]) if len(bindings) == 1 else None


@memoised_cyclic
def _defined_by(repo: Repo, binding: Binding) -> Node | None:
    site = binding.site
    if isinstance(site, ir.Function | ir.Class):
        return site
    if binding.value is not None:
        return definition_of(repo, binding.value)
    if isinstance(site, ir.Import):
        bindings, whole = _imported(repo, site)
    elif isinstance(site, ir.Assign) and site.operator == "=" and site.value and len(binding.keys) == 1:
        source, key = definition_of(repo, site.value), binding.keys[0]
        if isinstance(source, ir.List) and isinstance(key, int) and key < len(source.items):
            return definition_of(repo, source.items[key])
        bindings, whole = member_bindings(repo, resolve(repo, site.value), str(key)), None
    else:
        return None
    bindings = [each for each in bindings if not each.is_bare_declaration]
    return _defined_by(repo, bindings[0]) if len(bindings) == 1 else whole if isinstance(whole, ir.Module) else None


def bindings_of(repo: Repo, node: Node) -> list[Binding]:
    """The places that can have given a name or member its value: one step, where `definition_of` takes all."""
    if isinstance(node, ir.Name):
        return reaching(node) or _star_imported(repo, node)
    if isinstance(node, ir.Member):
        return member_bindings(repo, resolve(repo, node.base), node.name)
    if isinstance(node, ir.Index) and (key := string_of(node.key)) is not None:
        return member_bindings(repo, resolve(repo, node.base), key)
    if isinstance(node, ir.Call) and (module := _required(repo, node)) and isinstance(module, ir.Module):
        whole = commonjs_value(module)
        return [whole] if whole else []
    return []


def _star_imported(repo: Repo, name: ir.Name) -> list[Binding]:
    return (name.is_python and variable_named("*", name) and exported(repo, name.module, name.id)) or []


def member_bindings(repo: Repo, holder: Value | None, name: str) -> list[Binding]:
    if isinstance(holder, ir.Module):
        return exported(repo, holder, name) or []
    if isinstance(holder, ir.Record | ir.TypeRef):
        return [Binding(field, field) for field in holder.fields if field.key == name][-1:]
    definition = holder.of if isinstance(holder, Instance) else holder
    for ancestor in lineage(repo, definition) if isinstance(definition, ir.Class) else ():
        if isinstance(ancestor, ir.Class) and (bindings := own_member(ancestor, name, definition is holder)):
            return bindings
    return []


def lineage(repo: Repo, definition: ir.Class) -> list[ir.Class | External]:
    """The class, then its bases, nearest first."""
    return _lineage(repo, definition) or [definition]


def own_classes(repo: Repo, definition: ir.Class) -> list[ir.Class]:
    """The part of its lineage that the repository defines."""
    return [each for each in lineage(repo, definition) if isinstance(each, ir.Class)]


@memoised_cyclic
def _lineage(repo: Repo, definition: ir.Class) -> list[ir.Class | External] | None:
    found: list[ir.Class | External] = [definition]
    for base in definition.bases:
        value = resolve(repo, base.base if isinstance(base, ir.Index) else base)
        found += lineage(repo, value) if isinstance(value, ir.Class) else [value] if isinstance(value, External) else []
    return list(reversed(dict.fromkeys(reversed(found))))


@memoised_cyclic
def resolve(repo: Repo, node: Node) -> Value | None:
    match node:
        case ir.Name():
            return _name(repo, node)
        case ir.Member(base=ir.Name(id="module"), name="exports") if not node.is_python:
            return node.module
        case ir.Member():
            return member_of(repo, resolve(repo, node.base), node.name)
        case ir.Call():
            return _result(repo, node)
        case ir.Function() | ir.Class() | ir.Module() | ir.Record():
            return node
        case ir.Await() | ir.Assign():
            return resolve(repo, node.value) if node.value else None
        case ir.Index():
            whole = resolve(repo, node.base)
            if isinstance(whole, External) and whole.name in _ALIAS_FORMS:
                return resolve(
                    repo, node.key.items[0] if isinstance(node.key, ir.List) and node.key.items else node.key
                )
            return _part(repo, whole, string_of(node.key))
        case ir.Op(operator="or" | "??" | "?:"):
            return _first(resolve(repo, operand) for operand in node.operands[node.operator == "?:" :][-_CANDIDATES:])
        case ir.TypeRef():
            return _typed(repo, node)
    return None


def member_of(repo: Repo, holder: Value | None, name: str) -> Value | None:
    if isinstance(holder, External):
        return _external(f"{holder.name}.{name}")
    if bindings := member_bindings(repo, holder, name):
        value = _bound(repo, bindings)
        if value is not None or not isinstance(holder, ir.Module):
            return _result_of(repo, value) if isinstance(value, ir.Function) and _is_getter(value) else value
    if isinstance(holder, ir.Module):
        return _submodule(repo, holder, name)
    definition = holder.of if isinstance(holder, Instance) else holder
    if isinstance(definition, ir.Class):
        outside = [base for base in lineage(repo, definition) if isinstance(base, External) and _has_members(base)]
        if outside:
            return _external(f"{outside[0].name}{'' if definition is holder else '()'}.{name}")
    return None


def _has_members(base: External) -> bool:
    return not base.name.startswith(("object", "typing.", "abc."))


def _is_getter(function: ir.Function) -> bool:
    return "get" in function.modifiers or any(dotted(each).endswith("property") for each in function.decorators)


def _external(name: str) -> External | None:
    return External(name) if len(name) <= _LONGEST_ORIGIN else None


def _first(values: Iterable[Value | None]) -> Value | None:
    """A global's slot, as in `globalThis.db ?? new Client()`, only keeps what another of the values makes."""
    slot = None
    for value in values:
        if isinstance(value, External) and value.name.startswith(_GLOBAL_SLOTS):
            slot = slot or value
        elif value is not None:
            return value
    return slot


def _part(repo: Repo, whole: Value | None, key: Key) -> Value | None:
    if isinstance(key, str):
        return member_of(repo, whole, key)
    return _external(whole.name + "[]") if isinstance(whole, External) else None


def _name(repo: Repo, name: ir.Name) -> Value | None:
    if name.id in SELF_NAMES and (owner := _self(name)):
        return owner
    if name.id == "super" and not name.is_python:
        return _parent_instance(repo, name)
    if bindings := bindings_of(repo, name):
        variable = variable_of(name)
        declared = [each for each in variable.own[:1] if each.annotation] if variable else []
        return _bound(repo, bindings) or _bound(repo, declared)
    if name.id == "exports" and not name.is_python:
        return name.module
    return None if name.id in SELF_NAMES else External(name.id)


def _self(name: ir.Name) -> Value | None:
    if name.is_python:
        variable = variable_of(name)
        method = variable.scope if variable and isinstance(variable.own[0].site, ir.Param) else None
        owner = method.owner if isinstance(method, ir.Function) else None
        return owner if owner is None or name.id == "cls" else Instance(owner)
    for holder in name.ancestors() if name.id == "this" else ():
        if isinstance(holder, ir.Class):
            return Instance(holder)
        if isinstance(holder, ir.Function) and holder.owner and "static" in holder.modifiers:
            return holder.owner
        if isinstance(holder, ir.Function) and holder.parent and isinstance(holder.parent.parent, ir.Record):
            if holder.parent.start != holder.start and not holder.text.startswith(("function", "async function")):
                continue  # An arrow after a key has no `this` of its own; a method has.
            return holder.parent.parent
    return None


def _parent_instance(repo: Repo, place: Node) -> Value | None:
    owner = place.enclosing(ir.Class, across_functions=True)
    bases = lineage(repo, owner)[1:2] if owner else []
    return _first(_instance_of(base) for base in bases)


def _instance_of(kind: Value | None) -> Value | None:
    if isinstance(kind, External):
        return _external(kind.name + "()")
    return Instance(kind) if isinstance(kind, ir.Class) else kind


def _bound(repo: Repo, bindings: list[Binding]) -> Value | None:
    """A declared type, else the newest binding that says something, such as the `connect()` after `conn = None`."""
    if len(bindings) > 1 and bindings[0].is_bare_declaration and (declared := _value_of(repo, bindings[0])):
        return declared
    telling = [binding for binding in bindings if binding.annotation or not is_null(binding.value)]
    return _first(_value_of(repo, binding) for binding in reversed(telling[-_CANDIDATES:]))


@memoised_cyclic
def _value_of(repo: Repo, binding: Binding) -> Value | None:
    site = binding.site
    if isinstance(site, ir.Function | ir.Class):
        return site
    if isinstance(site, ir.Import):
        bindings, whole = _imported(repo, site)
        return _bound(repo, bindings) or whole
    value = _first(resolve(repo, source) for source in _sources(site))
    for key in (None, *binding.keys) if isinstance(site, ir.Loop) else binding.keys:
        value = _part(repo, value, key)
    return value


def _sources(site: Node) -> Iterator[Node]:
    match site:
        case ir.Assign():
            yield from filter(None, (site.value if site.operator in ("=", "??=", "||=") else None, site.annotation))
        case ir.Param():
            yield from filter(None, (site.annotation if site.kind in ("positional", "keyword") else None, site.default))
        case ir.Field() | ir.Export() | ir.With():
            yield site.value
        case ir.TypeDef():
            yield site.type
        case ir.Loop(kind="each", source=Node() as source):
            yield source


def _imported(repo: Repo, site: ir.Import) -> tuple[list[Binding], Value | None]:
    """The bindings in the other module or, failing those, what the import is as a whole."""
    source = _module_named(repo, site, site.source)
    if site.member is None or (isinstance(source, External) and site.member == DEFAULT):
        return [], source
    if site.is_python and (inner := imported_path(repo, site.module, f"{site.source.removesuffix('.')}.{site.member}")):
        is_shadowed = (
            isinstance(source, ir.Module) and source is not site.module and exported(repo, source, site.member)
        )
        if not is_shadowed:
            return [], repo.module(inner)
    if not isinstance(source, ir.Module):
        return [], member_of(repo, source, site.member)
    bindings = exported(repo, source, site.member) or []
    if site.member == DEFAULT and not bindings:
        whole = commonjs_value(source)
        return ([whole], None) if whole else ([], source)
    return bindings, None


def _module_named(repo: Repo, place: Node, source: str) -> ir.Module | External | None:
    if path := imported_path(repo, place.module, source):
        return repo.module(path)
    return None if source.startswith(".") else External(source.removeprefix("node:"))


def _submodule(repo: Repo, package: ir.Module, name: str) -> Value | None:
    path = imported_path(repo, package, f".{name}") if package.path.endswith("__init__.py") else None
    return repo.module(path) if path else None


def _required(repo: Repo, call: ir.Call) -> ir.Module | External | None:
    is_require = type(call.callee) is ir.Name and call.callee.id in ("require", "import") and not call.is_python
    source = string_of(call.argument(0)) if is_require else None
    return _module_named(repo, call, source) if source else None


def _result(repo: Repo, call: ir.Call) -> Value | None:
    if required := _required(repo, call):
        whole = commonjs_value(required) if isinstance(required, ir.Module) else None
        return (whole and not isinstance(whole.value, ir.Record) and _value_of(repo, whole)) or required
    if call.name == "super" and call.receiver is None:
        return _parent_instance(repo, call)
    if call.name == "bind" and call.receiver and isinstance(bound := resolve(repo, call.receiver), ir.Function):
        return bound
    callee = resolve(repo, call.callee)
    if isinstance(callee, ir.Function):
        return _result_of(repo, callee)
    if callee == External("typing.cast") and len(call.args) == 2:
        return resolve(repo, call.args[1])
    if (
        isinstance(callee, External)
        and len(call.args) == 1
        and (supplied := _supplied(repo, callee.name, call.args[0]))
    ):
        return supplied
    if isinstance(callee, ir.Class):
        return _made_by(repo, callee)
    return _instance_of(callee) if isinstance(callee, External) else None


@memoised_cyclic
def _made_by(repo: Repo, definition: ir.Class) -> Value | None:
    """An instance, unless its metaclass, `__new__` or constructor returns something else."""
    for maker in _makers(repo, definition):
        if substitutes := substitutes_from(maker):
            values = {resolve(repo, each) for each in substitutes}
            if not always_substitutes(maker):
                values.add(Instance(definition))
            value = values.pop() if len(values) == 1 else None
            return value if isinstance(value, Instance | External) else None
    return Instance(definition)


def _makers(repo: Repo, definition: ir.Class) -> Iterator[ir.Function]:
    """The functions that have a say in what a call of the class gives, in the order that they are entered."""
    classes = own_classes(repo, definition)
    kinds = (resolve(repo, field.value) for each in classes for field in each.keywords if field.key == "metaclass")
    bindings = [each for kind in kinds for each in member_bindings(repo, kind, "__call__")]
    name = "__new__" if definition.is_python else "constructor"
    bindings += [each for ancestor in classes for each in declared_members(ancestor).get(name, ())]
    return (each.site for each in bindings if isinstance(each.site, ir.Function))


def _supplied(repo: Repo, origin: str, source: Node) -> Value | None:
    """What dependency injection hands out for a class or a provider, and what a wrapper makes of its argument."""
    if origin in _PASS_THROUGH:
        return resolve(repo, source)
    is_lookup = origin.startswith(_CONTAINERS) and origin.endswith((".get", ".resolve"))
    given = resolve(repo, source) if is_lookup or origin == "fastapi.Depends" else None
    if isinstance(given, ir.Function):
        return _result_of(repo, given, given.is_generator)
    return _made_by(repo, given) if isinstance(given, ir.Class) else None


@memoised_cyclic
def _result_of(repo: Repo, function: ir.Function, is_entered: bool = False) -> Value | None:
    """What it returns; or what it yields, if it is a context manager or `is_entered` like one."""
    declared = function.returns
    is_manager = is_entered or any(dotted(decorator).endswith("contextmanager") for decorator in function.decorators)
    if is_manager and declared and declared.args and declared.name.rpartition(".")[2] in _YIELDING_TYPES:
        declared = declared.args[0]
    if declared and (value := resolve(repo, declared)):
        return value
    if is_manager:
        results = [op.operands[0] for op in function.find(ir.Op) if op.operator == "yield" and op.operands]
    else:
        results = [each.value for each in function.find(ir.Return) if each.value and not is_null(each.value)]
    return resolve(repo, results[-1]) if results else None


def _typed(repo: Repo, annotation: ir.TypeRef) -> Value | None:
    """A value of the annotated type."""
    name, args = annotation.name, annotation.args
    short = name.rpartition(".")[2]
    if name == "{}":
        return annotation
    if short in _VAGUE_TYPES:
        return None
    if short in _TRANSPARENT_TYPES:
        return _first(resolve(repo, arg) for arg in args[:_CANDIDATES])
    if args and short in ("typeof", "type", "Type"):
        return named_at(repo, args[0].name, annotation)
    if args and short == "ReturnType":
        function = resolve(repo, args[0])
        return _result_of(repo, function) if isinstance(function, ir.Function) else _instance_of(function)
    kind = named_at(repo, name, annotation)
    if isinstance(kind, External) and kind.name.endswith(")"):
        # An alias already stands for a value of the type; a type variable says nothing.
        return None if kind.name.startswith("typing") else kind
    return None if isinstance(kind, ir.Function | ir.Module | ir.Record) else _instance_of(kind)


def named_at(repo: Repo, name: str, place: Node) -> Value | None:
    """What a dotted name would stand for if it were written at `place`."""
    first, *rest = name.split(".")
    variable = variable_named(first, place)
    value = _bound(repo, variable.bindings) if variable else External(first)
    for part in rest:
        value = member_of(repo, value, part)
    return value
