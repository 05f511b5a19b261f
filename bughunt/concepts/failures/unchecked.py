"""Results that are dereferenced although the helper returns nothing when it fails."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.failures.handlers import is_broad
from bughunt.concepts.failures.throwing import always_throws, guarding_try
from bughunt.concepts.failures.unset import is_dereferenced
from bughunt.resolve.calls import callee_of
from bughunt.resolve.dataflow import inputs_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import dotted, is_null, user_of


class Unchecked(NamedTuple):
    call: ir.Call
    use: Node
    handler: ir.Catch


@found_at(ir.Call)
def unchecked_results(repo: Repo, call: ir.Call) -> Iterator[Unchecked]:
    if call.module.path.endswith(("ts", "tsx")):
        return
    is_plain = call.receiver is None or dotted(call.receiver) in ("self", "cls", "this")
    use = _first_use(call) if is_plain and not call.is_new and not call.name[:1].isupper() else None
    if use is None or use.parent is None or not is_dereferenced(use) or guarding_try(use):
        return
    if _is_tested_before(use, call):
        return
    callee = callee_of(repo, call)
    if callee and callee.is_async == isinstance(call.parent, ir.Await) and (handler := empty_handler(repo, callee)):
        yield Unchecked(call, use.parent, handler)


def _is_tested_before(use: Node, call: ir.Call) -> bool:
    """Whether a test over the call rests on an earlier call of the same helper."""
    tests = [condition.test for condition in conditions_at(use)]
    sources = [*tests, *filter(None, (binding.value for test in tests for binding in inputs_of(test)))]
    return any(each.name == call.name for source in sources for each in source.find(ir.Call))


def _first_use(call: ir.Call) -> Node | None:
    value, user = user_of(call)
    if not isinstance(user, ir.Assign):
        return value
    variable = variable_of(user.target)
    return variable.uses[0] if variable and variable.uses and len(variable.bindings) == 1 else None


@memoised
def empty_handler(repo: Repo, function: ir.Function) -> ir.Catch | None:
    """The summary "may return nothing": a broad handler after which the function always ends with no value."""
    if function.decorators or function.is_generator:
        return None
    for handler in function.find(ir.Catch):
        if is_broad(handler.types):
            exits = reach_after(handler.body, until=lambda step: always_throws(repo, step)).exits
            if exits and all(each is function or _returns_nothing(each) for each in exits):
                return handler
    return None


def _returns_nothing(end: Node) -> bool:
    return isinstance(end, ir.Return) and (end.value is None or is_null(end.value))
