"""The shapes that a Python function's result can have."""

from __future__ import annotations

from bughunt.resolve.dataflow import inputs_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, conditions_at
from bughunt.syntax.ir import Node

_SINGLE = -1


def length_of(result: ir.Return) -> int | None:
    """How many values it gives to unpack: -1 for None, a number or a truth value; None if unknown."""
    value = result.value
    if value is None or (isinstance(value, ir.Literal) and not isinstance(value.value, str)):
        return _SINGLE
    if isinstance(value, ir.List) and not any(isinstance(each, ir.Spread) for each in value.items):
        return len(value.items) if value.kind == "tuple" else None
    return None


def misshapen_result(function: ir.Function, length: int) -> ir.Return | None:
    """A `return` that cannot be unpacked into so many values, and that no argument is there to choose. Tuples first."""
    results = function.find(ir.Return)
    wrong = [each for each in results if length_of(each) not in (length, None)]
    if not wrong or function.is_generator or all(length_of(each) == _SINGLE for each in results):
        return None
    if len(wrong) == len(results) and always_exits(function.body):
        return wrong[-1]
    unchosen = (each for each in wrong if not _is_chosen_by_caller(each))
    return max(unchosen, key=lambda each: isinstance(each.value, ir.List), default=None)


def _is_chosen_by_caller(result: ir.Return) -> bool:
    """By a test of the arguments or the object alone, as opposed to what some call has found out."""
    if result.enclosing(ir.Catch):
        return False
    tests = [test for test, _ in conditions_at(result)]
    branch = result.enclosing(ir.If)
    nearest = [test for test in tests if branch.test.contains(test)] if branch else tests
    return not nearest or not all(map(_rests_on_a_call, nearest))


def _rests_on_a_call(test: Node) -> bool:
    values = [each.site.value for each in inputs_of(test) if isinstance(each.site, ir.Assign) and each.site.value]
    return any(
        call.name not in ("isinstance", "len", "get", "pop") for v in (test, *values) for call in v.find(ir.Call)
    )
