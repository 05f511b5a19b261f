"""`bughunt: ignore[rule-name] reason`, in a comment on a finding's statement or on the line above it."""

from __future__ import annotations

from bughunt.core.pattern import Pattern
from bughunt.syntax import ir

_COMMENT = Pattern(r"(?:#|//|--|/\*|^\s*\*).*?\bbughunt:\s*ignore\[([^\]]*)\](.*)")
_ONLY_COMMENT = Pattern(r"\s*(#|//|--|\{?/?\*)")


def suppression_of(node: ir.Node, rule: str) -> str | None:
    """The reason that the comment gives, or None if no comment silences `rule` there."""
    module = node.module
    if b"bughunt:" not in module.source:
        return None
    statement = node.statement
    # A compound statement's comments are those of its header, not of all that it holds.
    bodies = [block.start for block in statement.find(ir.Block, deep=True) if block.start > node.start]
    last = module.line_at(len(module.source[: min(bodies)].rstrip())) if bodies else statement.end_line
    above = [
        line - 1 for line in (statement.line, node.line) if line > 1 and _ONLY_COMMENT.match(module.line_text(line - 1))
    ]
    for line in (*above, *range(statement.line, max(last, node.line) + 1)):
        comment = _COMMENT.search(module.line_text(line))
        if comment and rule in (name.strip().lower() for name in comment[1].split(",")):
            return comment[2].strip().removesuffix("}").removesuffix("*/").strip()
    return None
