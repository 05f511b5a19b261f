"""Callables that are known to be async only by their declared type."""

from __future__ import annotations

from bughunt.resolve.repo import Repo
from bughunt.resolve.values import bindings_of
from bughunt.resolve.variables import variable_named, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_AWAITABLES = frozenset({"Awaitable", "Coroutine"})
_COLLECTIONS = frozenset({"list", "List", "set", "Set", "Sequence", "Iterable", "Collection", "Array"})


def is_awaitable_type(annotation: ir.TypeRef) -> bool:
    """TypeScript code uses `Awaitable<T>` for a value that may or may not be a promise."""
    return _short(annotation.name) in _AWAITABLES if annotation.is_python else annotation.name == "Promise"


def stands_for_a_generator(function: ir.Function) -> bool:
    """An abstract `async def` that is typed as a stream, whose implementations yield."""
    is_stream = function.returns is not None and _short(function.returns.name).startswith(("AsyncIter", "AsyncGen"))
    return is_stream and not function.find(ir.Return)


def is_declared_async(repo: Repo, callee: Node) -> bool:
    """Whether the callee is typed `Callable[…, Awaitable]` or `() => Promise`, or is an item of a list of those."""
    declared = _declared_type(repo, callee)
    if declared is None:
        return False
    if declared.name == "|" and [each.name for each in declared.args[1:]] in (["undefined"], ["null"]):
        declared = declared.args[0]
    if declared.name == "=>" or _short(declared.name) == "Callable":
        return bool(declared.args) and is_awaitable_type(declared.args[-1])
    alias = variable_named(declared.name, declared)
    site = alias.own[0].site if alias else None
    if isinstance(site, ir.TypeDef):
        return site.type.name == "=>" and any(map(is_awaitable_type, site.type.args))
    value = site.value if isinstance(site, ir.Assign) else None
    if isinstance(value, ir.Index) and _short(dotted(value.base)) == "Callable" and isinstance(value.key, ir.List):
        results = [each.base if isinstance(each, ir.Index) else each for each in value.key.items[-1:]]
        return any(_short(dotted(result)) in _AWAITABLES for result in results)
    return False


def is_of_several_types(receiver: Node) -> bool:
    """`file: UploadFile | BinaryIO`, whose methods are async in only one of them."""
    variable = variable_of(receiver)
    declared = variable.own[0].annotation if variable else None
    arms = declared.args if declared and declared.name == "|" else ()
    return sum(each.name not in ("null", "undefined") for each in arms) > 1 or any(each.name == "|" for each in arms)


def _declared_type(repo: Repo, node: Node, *, follows_loops: bool = True) -> ir.TypeRef | None:
    for binding in bindings_of(repo, node) if isinstance(node, ir.Name | ir.Member) else ():
        site = binding.site
        if binding.keys:
            continue
        if declared := binding.annotation or binding.value:
            if isinstance(declared, ir.TypeRef):
                return declared
        elif isinstance(site, ir.Loop) and site.source and follows_loops:
            whole = _declared_type(repo, site.source, follows_loops=False)
            return whole.args[0] if whole and whole.args and _short(whole.name) in _COLLECTIONS else None
    return None


def _short(name: str) -> str:
    return name.rpartition(".")[2]
