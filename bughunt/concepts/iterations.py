"""Code that runs once per item of a collection: a loop, a comprehension or a callback such as `map`'s."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_PER_ITEM = frozenset(
    {"map", "flatMap", "forEach", "filter", "some", "every", "find", "reduce", "each"}
    | {"eachSeries", "eachLimit", "mapSeries", "mapLimit", "pMap"}
)


class Iteration(NamedTuple):
    """`item` is the site that binds each item: the Loop, or the callback's Param. `body` may be a named function."""

    node: ir.Loop | ir.Call
    collection: Node
    item: Node | None
    body: Node


def iteration_of(node: Node) -> Iteration | None:
    if isinstance(node, ir.Loop):
        collection = node.source or _counted_collection(node)
        return Iteration(node, collection, node.start_up or node, node.body) if collection else None
    if not isinstance(node, ir.Call) or node.name not in _PER_ITEM or not node.args:
        return None
    if node.is_python:
        if node.receiver or len(node.args) != 2:
            return None
        callback, collection = node.args
    elif len(node.args) > 1 and not isinstance(node.args[0], ir.Function):
        collection, callback = node.args[0], next((a for a in node.args if isinstance(a, ir.Function)), node.args[-1])
    elif node.receiver:
        collection, callback = node.receiver, node.args[0]
    else:
        return None
    if isinstance(callback, ir.Function):
        items = callback.params[node.name == "reduce" :]
        return Iteration(node, collection, items[0] if items else None, callback)
    is_named = isinstance(callback, ir.Name | ir.Member) and node.name in ("map", "flatMap", "forEach")
    return Iteration(node, collection, None, callback) if is_named else None


def _counted_collection(loop: ir.Loop) -> Node | None:
    """The `items` of `for (let i = 0; i < items.length; i++)`."""
    test = loop.test
    if loop.kind == "count" and isinstance(test, ir.Op) and test.operator == "<":
        bound = test.operands[1]
        if isinstance(bound, ir.Member) and dotted(bound).endswith(".length"):
            return bound.base
    return None


@memoised
def iterations(repo: Repo, module: ir.Module) -> list[Iteration]:
    nodes: list[Node] = [*module.find(ir.Loop, deep=True), *module.find(ir.Call, deep=True)]
    return sorted(filter(None, map(iteration_of, nodes)), key=lambda iteration: iteration.node.start)
