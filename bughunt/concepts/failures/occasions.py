"""Words for when a piece of code runs, for triggers."""

from __future__ import annotations

from bughunt.syntax import ir
from bughunt.syntax.flow import implied_by
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import quoted


def occasion_of(node: Node) -> str:
    """By the nearest test or handler around the node: "`user` is falsy", "`load(id)` throws"."""
    for holder in (node, *node.ancestors()):
        if isinstance(holder, ir.If) and not holder.test.contains(node):
            return outcome_of(holder.test, holder.then.contains(node))
        if isinstance(holder, ir.Catch) and isinstance(holder.parent, ir.Try):
            body = holder.parent.body
            steps = [*(each.value for each in body.find(ir.Await)), *body.find(ir.Call), body]
            return f"{quoted(steps[0])} throws" + (f" {quoted(holder.types[0])}" if holder.types else "")
    return "any call"


def outcome_of(test: Node, holds: bool) -> str:
    parts = list(implied_by(test, holds))
    test, holds = parts[0] if len(parts) == 1 else (test, holds)
    is_boolean = isinstance(test, ir.Op | ir.Call)
    return f"{quoted(test)} is {('true' if holds else 'false') if is_boolean else 'truthy' if holds else 'falsy'}"
