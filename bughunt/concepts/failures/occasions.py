"""Words for when a piece of code runs, for triggers."""

from __future__ import annotations

from bughunt.concepts.failures.handlers import is_logging
from bughunt.concepts.failures.unset import can_fail
from bughunt.syntax import ir
from bughunt.syntax.flow import implied_by
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import quoted


def occasion_of(node: Node) -> str:
    """By the nearest test or handler around the node: "`user` is falsy", "`load(id)` throws"."""
    for holder in (node, *node.ancestors()):
        if isinstance(holder, ir.If) and not holder.test.contains(node):
            return outcome_of(holder.test, holder.then.contains(node))
        if isinstance(holder, ir.Op) and holder.operator in ("and", "or", "?:") and holder is not node:
            first, second = holder.operands[:2]
            if not first.contains(node):
                return outcome_of(first, second.contains(node) if holder.operator == "?:" else holder.operator == "and")
        if isinstance(holder, ir.Catch) and isinstance(holder.parent, ir.Try):
            body = holder.parent.body
            calls = (each for each in body.find(ir.Call) if can_fail(each) and not is_logging(each.statement))
            steps = [*(each.value for each in body.find(ir.Await)), *calls, *body.statements, body]
            return f"{quoted(steps[0])} throws" + (f" {quoted(holder.types[0])}" if holder.types else "")
    return "any call"


def outcome_of(test: Node, holds: bool) -> str:
    parts = list(implied_by(test, holds))
    test, holds = parts[0] if len(parts) == 1 else (test, holds)
    is_boolean = isinstance(test, ir.Op | ir.Call)
    return f"{quoted(test)} is {('true' if holds else 'false') if is_boolean else 'truthy' if holds else 'falsy'}"
