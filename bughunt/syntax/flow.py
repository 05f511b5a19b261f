"""Control flow within one function, read from the tree's structure."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_ENDS_PROCESS = frozenset({"sys.exit", "os._exit", "exit", "process.exit"})
_ASSERTIONS = frozenset({"assert", "assert.ok", "invariant"})
_SHORT_CIRCUITS = frozenset({"and", "or", "??", "?:", "default"})


class Condition(NamedTuple):
    """`test` is known to be truthy, or falsy where `holds` is false."""

    test: Node
    holds: bool


@cache
def always_exits(node: Node | None) -> bool:
    """Whether control never passes on to the next statement: it returns, raises, breaks or continues."""
    match node:
        case ir.Return() | ir.Raise() | ir.Jump():
            return True
        case ir.Block():
            return any(map(always_exits, node.statements))
        case ir.If():
            return always_exits(node.then) and always_exits(node.otherwise)
        case ir.With():
            return always_exits(node.body)
        case ir.Try():
            is_body_left = always_exits(node.body) or always_exits(node.otherwise)
            return always_exits(node.final) or (is_body_left and all(always_exits(h.body) for h in node.handlers))
        case ir.Loop():
            return is_endless(node) and not breaks_of(node)
        case ir.Switch():
            cases = node.cases if node.is_python else node.cases[-1:]
            has_default = any(case.test is None for case in node.cases)
            return has_default and not breaks_of(node) and all(always_exits(case.body) for case in cases)
    return ends_process(node) or _refuses_request(node)


def _refuses_request(node: Node | None) -> bool:
    """Flask's `abort(400)` and Koa's `ctx.throw(400)` always raise. An `abort()` with no status cancels something."""
    if not isinstance(node, ir.Call) or not node.args:
        return False
    return dotted(node.callee) in (("abort", "flask.abort") if node.is_python else ("ctx.throw",))


def ends_process(node: Node | None) -> bool:
    return isinstance(node, ir.Call) and node.name in ("exit", "_exit") and dotted(node.callee) in _ENDS_PROCESS


def is_endless(loop: ir.Loop) -> bool:
    """`while True` and `for (;;)`."""
    return loop.source is None and (loop.test is None or (isinstance(loop.test, ir.Literal) and bool(loop.test.value)))


def jump_target(jump: ir.Jump) -> Node | None:
    leaves_switch = jump.kind == "break" and not jump.is_python
    targets = (n for n in jump.ancestors() if isinstance(n, ir.Loop) or (leaves_switch and isinstance(n, ir.Switch)))
    return next(targets, None)


def breaks_of(node: ir.Loop | ir.Switch) -> list[ir.Jump]:
    return [jump for jump in node.find(ir.Jump) if jump.kind == "break" and jump_target(jump) is node]


def is_conditional_part(node: Node) -> bool:
    """Whether the node's parent can run to its end without running the node."""
    parent = node.parent
    match parent:
        case ir.If():
            return node is not parent.test
        case ir.Loop():
            runs_once = parent.kind == "do" or is_endless(parent)
            return not runs_once if node is parent.body else node in (parent.step, parent.otherwise)
        case ir.Switch():
            return node is not parent.subject
        case ir.Try():
            return node is not parent.final and (
                isinstance(node, ir.Catch) or not all(always_exits(handler.body) for handler in parent.handlers)
            )
        case ir.Op():
            return parent.operator in _SHORT_CIRCUITS and node is not parent.operands[0]
    return isinstance(parent, ir.Function)


def always_before(first: Node, second: Node) -> bool:
    """Whether every path to `second` has run `first`. A callback counts as running where it is written."""
    if first.module is not second.module or first is second or first.contains(second):
        return False
    if second.start < first.end and not second.contains(first):
        return False
    around_second = {second, *second.ancestors()}
    node = first
    while node.parent is not None and node.parent not in around_second:
        if is_conditional_part(node):
            return False
        node = node.parent
    if isinstance(node.parent, ir.Try):
        return node is node.parent.body and bool(node.parent.otherwise and node.parent.otherwise.contains(second))
    if isinstance(node.parent, ir.Op) and node.parent.operator in ("and", "or") and node.parent is not second:
        return True
    return isinstance(node.parent, ir.Function) or not is_conditional_part(node)


def can_follow(first: Node, second: Node) -> bool:
    """Whether some path runs `first` and then, in the same pass of any loop, the later `second`."""
    around_second = {second, *second.ancestors()}
    node = first
    while node.parent is not None and node.parent not in around_second:
        node = node.parent
        if isinstance(node, ir.Block) and always_exits(node) and not _resumes_elsewhere(node, second):
            return False
    parent = node.parent
    if isinstance(parent, ir.If):
        return node is parent.test
    if isinstance(parent, ir.Op) and parent.operator == "?:":
        return node is parent.operands[0]
    if isinstance(parent, ir.Switch):
        return node is parent.subject or (isinstance(node, ir.Case) and not (node.is_python or always_exits(node.body)))
    if isinstance(parent, ir.Try) and isinstance(node, ir.Catch):
        return bool(parent.final and parent.final.contains(second))
    return True


def _resumes_elsewhere(block: ir.Block, later: Node) -> bool:
    """A block that always exits can still reach `later` by a jump, a handler or a `finally`."""
    if any(not (target := jump_target(jump)) or not target.contains(later) for jump in block.find(ir.Jump)):
        return True
    guarded = block.enclosing(ir.Try)
    return guarded is not None and (
        guarded.contains(later) or (guarded.body.contains(block) and bool(guarded.handlers))
    )


def conditions_at(node: Node) -> list[Condition]:
    """What the tests around a node and the early exits before it establish, through enclosing functions too."""
    return [part for test, holds in _tests_passed(node) for part in implied_by(test, holds)]


def implied_by(test: Node, holds: bool) -> Iterator[Condition]:
    """Splits a test into the parts that its outcome settles: `not (a or b)` gives `a` and `b` as falsy."""
    if isinstance(test, ir.Op) and test.operator == "not":
        yield from implied_by(test.operands[0], not holds)
    elif isinstance(test, ir.Op) and test.operator == ("and" if holds else "or"):
        for operand in test.operands:
            yield from implied_by(operand, holds)
    else:
        yield Condition(test, holds)


def _tests_passed(node: Node) -> Iterator[Condition]:
    for parent in node.ancestors():
        if isinstance(parent, ir.Block):
            starts, guards = _guards(parent)
            yield from guards[: bisect_left(starts, node.start)]
        elif isinstance(parent, ir.If) and node is not parent.test:
            yield Condition(parent.test, node is parent.then)
        elif isinstance(parent, ir.Loop) and parent.test and node is parent.body and parent.kind != "do":
            yield Condition(parent.test, True)
        elif isinstance(parent, ir.Op) and node is not parent.operands[0]:
            if parent.operator == "?:":
                yield Condition(parent.operands[0], node is parent.operands[1])
            elif parent.operator in ("and", "or"):
                earlier = parent.operands[: parent.operands.index(node)]
                yield from (Condition(operand, parent.operator == "and") for operand in earlier)
        node = parent


@cache
def _guards(block: ir.Block) -> tuple[list[int], list[Condition]]:
    found = [(statement.start, guard) for statement in block.statements for guard in _established_by(statement)]
    return [start for start, _ in found], [guard for _, guard in found]


def _established_by(statement: Node) -> Iterator[Condition]:
    if isinstance(statement, ir.If):
        if always_exits(statement.then):
            yield Condition(statement.test, False)
            yield from _guards(statement.otherwise)[1] if statement.otherwise else ()
        elif always_exits(statement.otherwise):
            yield Condition(statement.test, True)
    elif isinstance(statement, ir.With | ir.Try) and not is_conditional_part(statement.body):
        yield from _guards(statement.body)[1]
    elif isinstance(statement, ir.Op) and statement.operator == "assert" and statement.operands:
        yield Condition(statement.operands[0], True)
    elif isinstance(statement, ir.Call) and statement.args and dotted(statement.callee) in _ASSERTIONS:
        yield Condition(statement.args[0], True)
