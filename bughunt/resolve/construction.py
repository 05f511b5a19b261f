"""What a class's `__new__`, constructor or metaclass hands to whoever calls the class."""

from __future__ import annotations

from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null


def substitutes_from(maker: ir.Function) -> list[Node]:
    """The expressions that it returns in place of a new object of its class, such as a provider's service."""
    return [each for each in _products(maker) if not _is_own_object(each)]


def always_substitutes(maker: ir.Function) -> bool:
    return always_exits(maker.body) and not any(map(_is_own_object, _products(maker)))


def _products(maker: ir.Function) -> list[Node]:
    """What it returns, or what it stores in the slot that it returns, as a singleton does."""
    if maker.module.source.find(b"return", maker.start, maker.end) < 0:
        return []
    stored: dict[str, list[Node]] = {}
    for assign in maker.find(ir.Assign):
        if assign.value and not is_null(assign.value):
            stored.setdefault(dotted(assign.target), []).append(assign.value)
    returned = {each.value.text: each.value for each in maker.find(ir.Return) if each.value}
    return [each for value in returned.values() for each in stored.get(dotted(value), [value]) if not is_null(each)]


def _is_own_object(product: Node) -> bool:
    if isinstance(product, ir.Assign) and product.value:
        return _is_own_object(product.value)
    return dotted(product) == "this" or (isinstance(product, ir.Call) and product.name in ("__new__", "__call__"))
