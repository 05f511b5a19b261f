"""Small questions about how an expression is written."""

from __future__ import annotations

from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_QUOTE_LENGTH = 60

_FOLDS = frozenset({"lower", "upper", "casefold", "strip", "trim", "toLowerCase", "toUpperCase"})


def dotted(node: Node | None) -> str:
    """`db.cursor().execute` for a chain of names, members, calls and indexes; "?" stands for anything else."""
    parts = []
    while True:
        if type(node) is ir.Member:
            parts.append("." + node.name)
            node = node.base
        elif type(node) is ir.Call:
            parts.append("()")
            node = node.callee
        elif type(node) is ir.Index:
            parts.append(f".{node.key.value}" if isinstance(node.key, ir.Literal) else "[]")
            node = node.base
        elif type(node) is ir.Await:
            node = node.value
        else:
            return (node.id if type(node) is ir.Name else "?") + "".join(reversed(parts))


def root_of(node: Node) -> Node:
    """Where a chain starts: `db` in `(await db.users.find(1))[0]`."""
    while True:
        if isinstance(node, ir.Member | ir.Index):
            node = node.base
        elif isinstance(node, ir.Call):
            node = node.callee
        elif isinstance(node, ir.Await):
            node = node.value
        else:
            return node


def unawaited(node: Node) -> Node:
    while isinstance(node, ir.Await):
        node = node.value
    return node


def user_of(node: Node) -> tuple[Node, Node | None]:
    """The node with any `await` around it, and the node that takes that value."""
    while isinstance(node.parent, ir.Await):
        node = node.parent
    return node, node.parent


def before_folding(node: Node) -> Node:
    """The `text` of `text.strip().lower()`: such calls change only letter case and the space around it."""
    while isinstance(node, ir.Call) and node.name in _FOLDS and node.receiver and not node.args:
        node = node.receiver
    return node


def is_discarded(node: Node) -> bool:
    return isinstance(user_of(node)[1], ir.Block)


def next_call(node: Node) -> ir.Call | None:
    """The method call made directly on this value: `.b()` for the `a()` in `a().b()`."""
    member = node.parent
    if isinstance(member, ir.Member) and isinstance(member.parent, ir.Call) and member.parent.callee is member:
        return member.parent
    return None


def string_of(node: Node | None) -> str | None:
    """The value of a string literal."""
    return node.value if isinstance(node, ir.Literal) and isinstance(node.value, str) else None


def is_null(node: Node | None) -> bool:
    return isinstance(node, ir.Literal) and node.value is None


def quoted(node: Node) -> str:
    """The source in backticks, on one line and shortened, for a message."""
    text = " ".join(node.module.source[node.start : min(node.end, node.start + 2000)].decode(errors="replace").split())
    return f"`{text if len(text) <= _QUOTE_LENGTH else text[: _QUOTE_LENGTH - 1] + '…'}`"


def symbol_of(node: Node) -> str:
    """The named classes and functions around a node, such as `Cart.total`; empty at the top level."""
    holders = (holder for holder in (node, *node.ancestors()) if isinstance(holder, ir.Function | ir.Class))
    return ".".join(reversed([holder.name for holder in holders if holder.name]))


def place_of(node: Node) -> str:
    """The nearest named function in backticks, for a message."""
    function = node if isinstance(node, ir.Function) else node.function
    while function is not None and not function.name:
        function = function.function
    return f"`{function.name}`" if function else "this handler" if node.function else "this script"


def size_of(module: ir.Module) -> int:
    """Names and members, which comments and layout do not add to. In SQL, about every other word is one."""
    if module.language is Language.SQL:
        return sum(len(statement.text.split()) for statement in module.body.statements) // 2
    return len(module.find(ir.Name, deep=True)) + len(module.find(ir.Member, deep=True))
