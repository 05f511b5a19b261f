"""Which Python decorators leave a coroutine function as it is. Others can turn it into anything, such as a task."""

from __future__ import annotations

from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_TRANSPARENT = frozenset({"staticmethod", "classmethod", "abstractmethod", "override", "final", "retry"})


def outermost_changer(repo: Repo, function: ir.Function) -> Node | None:
    """The name of the first decorator after which a call may give something else."""
    for decorator in function.decorators:
        named = decorator.callee if isinstance(decorator, ir.Call) else decorator
        if dotted(named).rpartition(".")[2] not in _TRANSPARENT:
            definition = resolve(repo, named)
            if not (isinstance(definition, ir.Function) and _keeps_coroutine(repo, definition)):
                return named
    return None


@memoised
def _keeps_coroutine(repo: Repo, decorator: ir.Function) -> bool:
    """Each wrapper is async or returns the call's own result; or one is async, and chosen for coroutine functions."""
    inner = decorator.find(ir.Function, deep=True)
    wrappers = [(function, calls) for function in inner if (calls := _wrapped_calls(function))]
    if not all(dotted(each).endswith("wraps()") for function, _ in wrappers for each in function.decorators):
        return False
    if "iscoroutinefunction" in decorator.text and any(function.is_async for function, _ in wrappers):
        return True
    return bool(wrappers) and all(
        (function.is_async and not function.is_generator) or _hands_on_result(function, calls)
        for function, calls in wrappers
    )


def _hands_on_result(wrapper: ir.Function, calls: list[ir.Call]) -> bool:
    """One that also has a coroutine function of its own may run that to its end."""
    has_own = any(each.is_async for each in wrapper.find(ir.Function))
    return not has_own and all(isinstance(call.parent, ir.Return) for call in calls)


def _wrapped_calls(wrapper: ir.Function) -> list[ir.Call]:
    """Its calls of a parameter of a function around it."""
    called = ((call, variable_of(call.callee)) for call in wrapper.find(ir.Call))
    return [
        call
        for call, variable in called
        if variable and variable.scope is not wrapper and isinstance(variable.own[0].site, ir.Param)
    ]
