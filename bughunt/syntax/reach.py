"""Answers "on every exit": what can run after a point, and where the function can end, before a given step."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, is_endless
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

StepTest = Callable[[Node], bool]
_CATCH_ALL = frozenset({"Exception", "BaseException"})


class Reach(NamedTuple):
    """A step is a simple statement, or the expression in a compound statement's header."""

    steps: list[Node]
    exits: list[Node]
    """Returns, Raises, steps that may raise, and the scope itself when control can run off its end."""


def reach_after(start: Node, *, until: StepTest, may_raise: StepTest | None = None) -> Reach:
    """Follows every path from `start` and ends each at the first step for which `until` is true.

    `start` is a node within a step, a Block to start at its top, or a function to start at its entry.
    Without `may_raise`, any step can lead to a handler, and none leaves the function by failing.
    """
    scope = start if isinstance(start, ir.Scope) else start.scope
    walker = _Walker(start, until, may_raise)
    runs_off = walker.walk(scope.body, start is scope)
    exits = [node for _, node in walker.leaving] + ([scope] if runs_off else [])
    return Reach(list(walker.steps), list(dict.fromkeys(exits)))


def catches_everything(handler: ir.Catch) -> bool:
    return not handler.types or any(dotted(caught) in _CATCH_ALL for caught in handler.types)


class _Walker:
    """`live` says whether a followed path gets here. Paths that leave a statement sideways wait in `leaving`."""

    def __init__(self, start: Node, until: StepTest, may_raise: StepTest | None) -> None:
        self.start = start
        self.until = until
        self.may_raise = may_raise
        self.steps: dict[Node, None] = {}
        self.leaving: list[tuple[str, Node]] = []
        self.risky_steps = 0

    def walk(self, node: Node | None, live: bool) -> bool:
        if node is None or not (live or node.contains(self.start)):
            return live
        match node:
            case ir.Block():
                return self._block(node, live or node is self.start)
            case ir.If():
                live = self.walk(node.test, live)
                return self.walk(node.then, live) | self.walk(node.otherwise, live)
            case ir.With():
                return self.walk(node.body, self.walk(node.value, live))
            case ir.Loop():
                return self._loop(node, live)
            case ir.Switch():
                return self._switch(node, live)
            case ir.Try():
                return self._try(node, live)
        return self._step(node, live)

    def _block(self, block: ir.Block, live: bool) -> bool:
        """Passes over what lies before the start, and stops once no path goes on."""
        statements = block.statements
        first = 0 if live else bisect_left(statements, self.start.end, key=lambda statement: statement.end)
        for position in range(first, len(statements)):
            if not live and statements[position].start > self.start.start:
                break
            live = self.walk(statements[position], live)
        return live

    def _step(self, node: Node, live: bool) -> bool:
        if live and not isinstance(node, ir.Function | ir.Class):
            live = not self.until(node)
            if live:
                self.steps[node] = None
                if self.may_raise is None:
                    self.risky_steps += 1
                elif self.may_raise(node):
                    self.leaving.append(("raise", node))
        live = live or node.contains(self.start)
        if live and isinstance(node, ir.Return | ir.Raise | ir.Jump):
            kind = node.kind if isinstance(node, ir.Jump) else "return" if isinstance(node, ir.Return) else "raise"
            self.leaving.append((kind, node))
            return False
        return live and not always_exits(node)

    def _take(self, kind: str, since: int) -> bool:
        kept = [entry for entry in self.leaving[since:] if entry[0] != kind]
        was_taken = len(kept) < len(self.leaving) - since
        self.leaving[since:] = kept
        return was_taken

    def _loop(self, loop: ir.Loop, live: bool) -> bool:
        mark = len(self.leaving)
        entered = self.walk(loop.test, self.walk(loop.source, self.walk(loop.start_up, live)))
        again = self.walk(loop.step, self.walk(loop.body, entered) | self._take("continue", mark))
        if again and not entered and (again := self.walk(loop.test, True)):
            self.walk(loop.body, True)
            self._take("continue", mark)
        ends = (again or (entered and loop.kind != "do")) and not is_endless(loop)
        return self._take("break", mark) | self.walk(loop.otherwise, ends)

    def _switch(self, switch: ir.Switch, live: bool) -> bool:
        mark = len(self.leaving)
        live = self.walk(switch.subject, live)
        ends = [live and all(case.test for case in switch.cases)]
        falling = False
        for case in switch.cases:
            falling = self.walk(case.body, live or (falling and not switch.is_python))
            ends.append(falling and switch.is_python)
        return (not switch.is_python and self._take("break", mark)) or falling or any(ends)

    def _try(self, node: ir.Try, live: bool) -> bool:
        mark, steps_before = len(self.leaving), self.risky_steps
        ends = self.walk(node.body, live)
        can_fail = self.risky_steps > steps_before or any(kind == "raise" for kind, _ in self.leaving[mark:])
        if any(map(catches_everything, node.handlers)):
            self._take("raise", mark)
        ends = self.walk(node.otherwise, ends)
        for handler in node.handlers:
            ends |= self.walk(handler.body, can_fail)
        if node.final is None:
            return ends
        held, self.leaving[mark:] = self.leaving[mark:], []
        passes = self.walk(node.final, ends or bool(held))
        if passes:
            self.leaving += held
        return passes and (ends or node.final.contains(self.start))
