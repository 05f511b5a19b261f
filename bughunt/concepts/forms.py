"""Forms of code that several subjects look for."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call


def calls_chained_on(node: Node) -> Iterator[ir.Call]:
    """`.b()` and then `.c()`, for the `a` of `a.b().c()`."""
    while call := next_call(node):
        yield call
        node = call


def listed_or_alone(node: Node) -> list[Node]:
    return node.items if isinstance(node, ir.List) else [node]


def is_overwritten(place: Node) -> bool:
    """Whether it is the target of a plain `=`."""
    return isinstance(place.parent, ir.Assign) and place.parent.target is place and place.parent.operator == "="


def tries_around(node: Node) -> Iterator[ir.Try]:
    """Those whose guarded body holds the node, innermost first."""
    return (each for each in node.ancestors() if isinstance(each, ir.Try) and each.body.contains(node))


def is_caught_as(node: Node, *errors: str) -> bool:
    """Whether a `try` around the node names one of these errors, and so expects it."""
    handlers = (handler for each in tries_around(node) for handler in each.handlers)
    return any(dotted(caught) in errors for handler in handlers for caught in handler.types)
