"""Scores and money, known by their names."""

from __future__ import annotations

from functools import cache

from bughunt.core.naming import words
from bughunt.resolve.dataflow import inputs_of, source_of
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

MONEY = frozenset(
    {"price", "amount", "balance", "cost", "fee", "subtotal", "tax", "dollars", "paid", "refund", "credit", "credits"}
)
SCORES = frozenset({"score", "points", "grade", "marks", "weight", "weights"})
_EXACT_TYPES = ("Decimal", "Fraction", "Money", "BigNumber", "Big(")
_MAX_DEPTH = 4


def names_in(node: Node) -> set[str]:
    parts = (part for part in node.find(ir.Node, deep=True) if isinstance(part, ir.Name | ir.Member | ir.Index))
    return {word for part in parts for word in words(dotted(part).rpartition(".")[2])}


def uses_exact_numbers(module: ir.Module) -> bool:
    return any(name.encode() in module.source for name in _EXACT_TYPES)


@cache
def inexact_step(node: Node, depth: int = 0) -> Node | None:
    """The sum or product of floats that a value comes from. A single division rounds once, and is not one."""
    if depth > _MAX_DEPTH:
        return None
    if isinstance(node, ir.Name):
        for binding in reaching(node):
            site, source = binding.site, source_of(binding)
            if isinstance(site, ir.Assign) and source and not binding.keys:
                found = (
                    site
                    if site.operator in ("+=", "-=", "*=") and is_float(source)
                    else inexact_step(source, depth + 1)
                )
                if found:
                    return found
        return None
    if isinstance(node, ir.Op) and node.operator in ("+", "-", "*"):
        return node if any(map(is_float, node.operands)) else None
    if isinstance(node, ir.Call) and node.name in ("sum", "reduce"):
        has_floats = any(is_float(part) for part in node.find(ir.Node, deep=True) if part is not node)
        is_weighted = any(op.operator == "*" and "weight" in names_in(op) for op in node.find(ir.Op, deep=True))
        return node if has_floats or is_weighted else None
    return None


def declared_float_step(comparison: ir.Op) -> Node | None:
    """A weaker sign of floats than `inexact_step`: both sides are declared so, or a sum meets a literal like `1.0`."""
    if all(isinstance(side, ir.Name) and is_float(side) for side in comparison.operands):
        return comparison if all(isinstance(b.site, ir.Param) for b in inputs_of(comparison)) else None
    sides = _values_compared(comparison)
    has_float = any(isinstance(side, ir.Literal) and "." in side.text for side in sides)
    return next((s for s in sides if has_float and isinstance(s, ir.Call) and s.name in ("sum", "reduce")), None)


def _values_compared(comparison: ir.Op) -> list[Node | None]:
    return [next((b.value for b in reaching(s)), s) if isinstance(s, ir.Name) else s for s in comparison.operands]


def is_parsed_answer(comparison: ir.Op) -> bool:
    """`float(submitted) == correct`, where the right answer is seldom exactly what can be typed."""
    sides = _values_compared(comparison)
    is_parsed = any(isinstance(side, ir.Call) and side.name in ("float", "parseFloat") for side in sides)
    names = names_in(comparison)
    is_marked = "correct" in names or ("expected" in names and not names.isdisjoint({"answer", "submitted"}))
    return is_parsed and is_marked and not any(isinstance(s, ir.Literal) for s in sides)


@cache
def is_float(node: Node, depth: int = 0) -> bool:
    match node:
        case ir.Literal(value=float(number)):
            return not (number * 1024).is_integer()  # Halves and quarters are exact.
        case ir.Call(name="float" | "parseFloat") | ir.Op(operator="/"):
            return True
        case ir.Op(operator="+" | "-" | "*") if depth < _MAX_DEPTH:
            return any(is_float(operand, depth + 1) for operand in node.operands)
        case ir.Name() if depth < _MAX_DEPTH:
            return any(
                "float" in (binding.annotation.text if binding.annotation else "")
                or (binding.value and is_float(binding.value, depth + 1))
                for binding in reaching(node)
            )
    return False
