"""Places where money or a score loses its fraction too early."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.state.amounts import MONEY, SCORES, names_in, uses_exact_numbers
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, quoted

_TRUNCATES = frozenset({"int", "parseInt", "Math.floor", "Math.trunc", "math.floor", "math.trunc"})
_ROUNDS = _TRUNCATES | {"round", "Math.round"}
_EARNED = SCORES | {"correct", "earned", "passed"}
_WHOLE = frozenset({"max", "maximum", "total", "possible", "len", "length"})
_SHARES = frozenset({"score", "grade", "fraction", "ratio", "percent", "percentage", "credit"})
_SCALE_FIRST = "multiply by 100 first, then round to the nearest whole number"


class Rounding(NamedTuple):
    """`example` is an input and what comes of it. One that `may_be_meant` is a policy in some projects."""

    node: Node
    example: str
    remedy: str
    may_be_meant: bool = False


def early_roundings(repo: Repo, module: ir.Module) -> Iterator[Rounding]:
    cuts: list[Node] = [op for op in module.find(ir.Op, deep=True) if op.operator == "//"]
    cuts += [call for call in module.find(ir.Call, deep=True) if call.args and dotted(call.callee) in _ROUNDS]
    for cut in cuts if cuts and not uses_exact_numbers(module) else ():
        value = cut.args[0] if isinstance(cut, ir.Call) else cut
        if found := _before_scaling(cut, value) or _after_scaling(cut, value) or _before_summing(cut, value):
            yield found


def _hundredfold(node: Node | None) -> Node | None:
    """The `value` of `value * 100`."""
    if not isinstance(node, ir.Op) or node.operator != "*":
        return None
    others = [each for each in node.operands if not (isinstance(each, ir.Literal) and each.value == 100)]
    return others[0] if len(others) == 1 else None


def _before_scaling(cut: Node, value: Node) -> Rounding | None:
    """`points // total * 100`, `int(price) * 100`, and a share of the full marks that is never scaled at all."""
    if isinstance(cut, ir.Call) and len(cut.args) + len(cut.keywords) > 1:
        return None
    product = cut.parent if _hundredfold(cut.parent) is cut else None
    if not isinstance(value, ir.Op):
        example = f"{quoted(value)} is 19.49: the result is 1900, not 1949"
        return Rounding(product, example, _SCALE_FIRST) if product and MONEY & names_in(value) else None
    part, whole = value.operands[0], value.operands[-1]
    if value.operator != ("//" if value is cut else "/") or isinstance(whole, ir.Literal):
        return None
    if product and (MONEY | _EARNED) & names_in(value):
        return Rounding(product, f"{quoted(value)} is two thirds: the result is 0 or 100, not 67", _SCALE_FIRST)
    is_share = not isinstance(part, ir.Op) and _EARNED & names_in(part) and _WHOLE & names_in(whole)
    user = cut.parent
    is_score = isinstance(user, ir.Return) or (isinstance(user, ir.Assign) and _SHARES & names_in(user.target))
    if is_share and is_score and (value is cut or dotted(cut).removesuffix("()") in _TRUNCATES):
        return Rounding(
            cut,
            f"{quoted(part)} is 2 of 3: the result is 0, as for anything short of all",
            "divide with `/`, and keep the fraction",
        )
    return None


def _after_scaling(cut: Node, value: Node) -> Rounding | None:
    """`int(price * 100)`."""
    scaled = _hundredfold(value) if dotted(cut).removesuffix("()") in _TRUNCATES else None
    if scaled is None or isinstance(scaled, ir.Op) or isinstance(cut.parent, ir.Op):
        return None
    if MONEY & names_in(scaled):
        example = f"{quoted(scaled)} is 19.99: the product is 1998.9999999999998, so a cent is lost"
        return Rounding(cut, example, _SCALE_FIRST)
    example = f"{quoted(scaled)} is 0.29: the product is 28.999999999999996, so the result is 28"
    return Rounding(cut, example, _SCALE_FIRST, may_be_meant=True) if SCORES & names_in(scaled) else None


def _before_summing(cut: Node, value: Node) -> Rounding | None:
    """Each term of a sum is rounded. Turning a price into cents loses nothing."""
    if not isinstance(cut, ir.Call) or not _is_term(cut) or (MONEY | SCORES).isdisjoint(names_in(value)):
        return None
    if cut.name in ("int", "parseInt") and getattr(value, "operator", "") not in ("*", "/"):
        return None  # It parses.
    if any(each.value == 100 and getattr(each.parent, "operator", "") == "*" for each in value.find(ir.Literal)):
        return None
    return Rounding(
        cut,
        f"{quoted(value)} is rounded down by 0.4 of its last digit for each of ten items: "
        "the total is 4 short in that digit",
        "add up the exact values, and round the total once",
        may_be_meant=True,
    )


def _is_term(node: Node) -> bool:
    user = node.parent
    if isinstance(user, ir.Assign):
        return user.operator == "+=" and user.enclosing(ir.Loop) is not None
    if isinstance(user, ir.Op) and user.operator == "collect":
        return (taker := node.enclosing(ir.Call)) is not None and taker.name == "sum"
    fold = node.scope.parent
    return isinstance(user, ir.Op) and user.operator == "+" and isinstance(fold, ir.Call) and fold.name == "reduce"
