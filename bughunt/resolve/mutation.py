"""In-place changes to the list or record that a variable holds."""

from __future__ import annotations

from functools import cache

from bughunt.resolve.variables import Variable
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call

GROWS = frozenset({"append", "extend", "insert", "add", "push", "unshift"})
MUTATES = GROWS | {
    *("update", "setdefault", "pop", "popitem", "remove", "discard", "clear", "sort", "reverse"),
    *("set", "delete", "shift", "splice", "fill"),
}
_FILL_THE_FIRST = frozenset({"Object.assign", "_.assign", "_.assignIn", "_.defaults", "_.extend", "_.merge"})
_OF_ARRAYS = frozenset({"push", "unshift", "shift", "splice"})  # No Python container has these.


@cache
def mutations_of(variable: Variable) -> list[Node]:
    return [mutation for use in variable.uses if (mutation := mutation_through(use))]


def mutation_through(holder: Node) -> Node | None:
    """The Call, Assign or delete Op that changes `holder`'s value, or something inside it, at this mention."""
    node = holder
    while True:
        parent = node.parent
        if (call := next_call(node)) and call.name in MUTATES and not (call.is_python and call.name in _OF_ARRAYS):
            return call
        if isinstance(parent, ir.Call) and dotted(parent.callee) in _FILL_THE_FIRST and parent.args[:1] == [node]:
            return parent
        if isinstance(parent, ir.Member | ir.Index) and parent.base is node:
            node = parent
            continue
        is_set = isinstance(parent, ir.Assign) and parent.target is node
        is_deleted = isinstance(parent, ir.Op) and parent.operator == "delete"
        return parent if node is not holder and (is_set or is_deleted) else None
