"""Branches that turn a caller away."""

from __future__ import annotations

from bughunt.core.pattern import Pattern
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import unawaited

DENIAL = Pattern(
    r"\b40[13]\b|_40[13]_|forbidden|unauthori[sz]ed|unauthenticated|permission_?(denied|error)|auth(entication"
    r"|ori[sz]ation)?_?(error|failed)"
    r"|not.?(authenticated|authori[sz]ed|logged.in|permitted)|(access|permission).?denied"
    r"|raise [\w.]*ConnectionRefusedError|redirect.{0,40}(login|sign.?in)"
)
_REFUSES = Pattern(r"abort|throw|close|disconnect|notFound|redirect|forbidden|unauthorized")
_LONGEST_DENIAL = 700


def denies(block: ir.Block | None) -> bool:
    """Whether a branch answers 401 or 403, or in words to that effect."""
    return block is not None and any(map(_is_denying, block.statements))


def turns_away(block: ir.Block | None) -> bool:
    last = unawaited(block.statements[-1]) if block and block.statements else None
    return always_exits(block) or (isinstance(last, ir.Call) and bool(_REFUSES.fullmatch(last.name)))


def has_denial(branch: ir.If) -> bool:
    """One arm denies, or the permitted case returns and a denial follows."""
    if denies(branch.then) or denies(branch.otherwise):
        return True
    following = fallback_of(branch)
    return following is not None and _is_denying(following)


def fallback_of(branch: ir.If) -> Node | None:
    """The statement after a branch that returns, near the end of its block."""
    rest = branch.parent.statements[-3:] if isinstance(branch.parent, ir.Block) else []
    following = rest[rest.index(branch) + 1 :] if branch in rest else []
    return following[0] if following and always_exits(branch.then) else None


def refusing_test(node: Node) -> Node | None:
    """The test of a refusal that has no `if`: `ok ? next() : res.sendStatus(403)`, or `ctx.assert(ok, 401)`."""
    if isinstance(node, ir.Op) and node.operator == "?:":
        arms = [each for each in node.operands[1:] if isinstance(each, ir.Call)]
        return node.operands[0] if len(arms) == 2 and sum(map(_is_denying, arms)) == 1 else None
    if isinstance(node, ir.Call) and node.name == "assert" and len(node.args) > 1 and _is_denying(node.args[1]):
        return node.args[0]
    return None


def _is_denying(statement: Node) -> bool:
    is_simple = not isinstance(statement, ir.If | ir.Try | ir.Loop | ir.Switch | ir.With)
    return is_simple and statement.end - statement.start < _LONGEST_DENIAL and bool(DENIAL.search(statement.text))
