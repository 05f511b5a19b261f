"""Promises and coroutines that are taken for their results."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from bughunt.concepts.asynchrony.annotations import is_declared_async
from bughunt.concepts.asynchrony.pending import TOPIC, async_callee, is_pending, may_be_builder
from bughunt.concepts.asynchrony.sinks import holder_of, is_tested, is_waited_for, is_worked_on, uses_reached
from bughunt.concepts.queries.finder import query_of
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.naming import words
from bughunt.resolve.calls import arguments_by_param, callee_of, model_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import Variable, reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, next_call

_NAMES_A_PROMISE = frozenset(
    {"promise", "pending", "done", "ready", "finished", "completed", "completion", "closed", "task", "wait", "deferred"}
)
_PLAIN_TYPES = frozenset({"str", "int", "float", "bool", "bytes", "dict", "list", "string", "number", "boolean"})
_PLAIN_TYPES |= {"List", "Dict", "Array", "UUID", "datetime", "Date"}


class Use(NamedTuple):
    """The result of `source` is used at `node` as a "condition" or a "value"."""

    source: ir.Call
    kind: str
    node: Node


@found_at(ir.Call)
def misused_promises(repo: Repo, call: ir.Call) -> Iterator[Use]:
    if isinstance(call.parent, ir.Await | ir.Block) or call.is_new or call.name[:1].isupper():
        return
    if (found := _settled_use(call)) and is_pending(repo, call):
        if not (may_be_builder(repo, call, found[1]) or _is_subscribed_to(repo, found[1])):
            yield Use(call, *found)
    elif (use := _early_use(call)) and _is_plain_promise(repo, call, use):
        if not isinstance(call.callee, ir.Function):  # One called on the spot is started early on purpose.
            yield Use(call, "value", use)
    elif (handed := _handed_over(call)) and is_pending(repo, call) and not _is_lazy(repo, call):
        needs = [each for each in handed if _callee_needs_value(repo, each) or _is_stored(repo, each)]
        yield from (Use(call, "value", each) for each in needs[:1])


def _is_plain_promise(repo: Repo, call: ir.Call, use: Node) -> bool:
    """A library's promise may have fields of its own."""
    if callee := async_callee(repo, call):
        return callee.is_async
    if not call.is_python and is_declared_async(repo, call.callee):
        return True
    is_modelled = not isinstance(use.parent, ir.Member) and model_of(repo, call, TOPIC) is not None
    return is_modelled and is_pending(repo, call) and not _is_lazy(repo, call)


def _is_lazy(repo: Repo, call: ir.Call) -> bool:
    """Whether it may be a builder, which another query can take as a part."""
    callee, model = async_callee(repo, call), model_of(repo, call, TOPIC)
    is_declared = callee.is_async or callee.returns if callee else model and not model.get("is_lazy")
    return not (call.is_python or is_declared)


def _is_subscribed_to(repo: Repo, promise: Node) -> bool:
    """`load().done(show)`, as opposed to reading a field that is named `done`."""
    follower = next_call(promise)
    model = model_of(repo, follower, TOPIC) if follower and follower.args else None
    return model is not None and model.role == "subscribes"


def _settled_use(node: Node) -> tuple[str, Node] | None:
    """Where a call's value is tested or worked on, directly or through the variable that takes it."""
    if is_tested(node):
        return "condition", node
    if is_worked_on(node):
        return "value", node
    target = holder_of(node) if isinstance(node, ir.Call) else None
    return _through_variable(target) if target else None


def _handed_over(call: ir.Call) -> list[Node]:
    """Where it is an argument, or within one. Only in an async function, where nothing explains a missing `await`."""
    if call.function is None or not call.function.is_async:
        return []
    target = holder_of(call)
    uses: list[Node] = [*uses_reached(target)] if target else [call]
    return [use for use in uses if _call_taking(use)]


def _call_taking(value: Node) -> ir.Call | None:
    parent = value.parent
    if isinstance(parent, ir.Field | ir.Record):
        return _call_taking(parent)
    return parent if isinstance(parent, ir.Call) and parent.callee is not value else None


def _is_stored(repo: Repo, value: Node) -> bool:
    """Whether it is given to a query as a column's value."""
    call = _call_taking(value)
    return call is not None and isinstance(value.parent, ir.Field) and query_of(repo, call) is not None


def _callee_needs_value(repo: Repo, argument: Node, depth: int = CALL_DEPTH) -> bool:
    call = argument.parent.parent if isinstance(argument.parent, ir.Field) else argument.parent
    if not (depth and isinstance(call, ir.Call) and (callee := callee_of(repo, call))):
        return False
    param = next((p for p, value in arguments_by_param(call, callee).items() if value is argument), None)
    if param is None or param.annotation:
        return param is not None and param.annotation is not None and _is_plain_type(param.annotation)
    uses = variable.uses if (variable := variable_of(param.target)) else []
    is_needed = any(is_worked_on(use) or _callee_needs_value(repo, use, depth - 1) for use in uses)
    return is_needed and not any(map(is_waited_for, uses))


def _is_plain_type(declared: ir.TypeRef) -> bool:
    if declared.name == "|":
        return all(each.name in ("null", "undefined") or _is_plain_type(each) for each in declared.args)
    return declared.name in _PLAIN_TYPES


def _through_variable(target: Node) -> tuple[str, Node] | None:
    variable, reached = variable_of(target), uses_reached(target)
    if variable is None or not reached or not _is_followable(variable):
        return None
    uses = [use for name in reached if (use := _settled_use(name))]
    # `if (!loading) loading = load()` and `if (loading) return loading` test for the promise itself.
    is_one_arm = isinstance(target.parent, ir.Assign) and isinstance(target.parent.value, ir.Op)
    is_slot = is_one_arm or any(len(reaching(use)) > 1 for use in reached)
    if not target.is_python and _is_looked_up(target):
        is_slot = is_slot or any(isinstance(use.parent, ir.Return) for use in reached)
    return next((use for use in uses if not (is_slot and use[0] == "condition")), None)


def _is_followable(variable: Variable) -> bool:
    """Of several values, only within one function can it be told which a use sees."""
    values = sum(not (each.is_bare_declaration or is_null(each.value)) for each in variable.bindings)
    return values == 1 or (not variable.foreign and isinstance(variable.scope, ir.Function))


def _is_looked_up(target: Node) -> bool:
    value = target.parent.value if isinstance(target.parent, ir.Assign) else None
    return isinstance(value, ir.Call) and value.name == "get"


def _early_use(call: ir.Call) -> Node | None:
    """Uses that are wrong for a plain promise, though not for a library's: a field read before the `await`, and a
    place among an async function's results or data."""
    holder = call.parent.target if isinstance(call.parent, ir.Assign) and call.parent.value is call else None
    variable = variable_of(holder) if holder else None
    if variable is None or len(variable.bindings) > 1:
        return call if _is_among_results(call) or _is_kept_as_data(call) else None
    if any(map(is_waited_for, variable.uses)):
        return next((use for use in variable.uses if isinstance(use.parent, ir.Member) and is_worked_on(use)), None)
    are_astray = (_is_among_results(use) or _is_kept_as_data(use) for use in variable.uses)
    return variable.uses[0] if variable.uses and all(are_astray) else None


def _is_kept_as_data(node: Node) -> bool:
    """In a field of a row that is then saved; in Python, in any field or returned list, if the file waits for none."""
    parent, function = node.parent, node.function
    if function is None or not function.is_async:
        return False
    field = parent.target if isinstance(parent, ir.Assign) and isinstance(parent.target, ir.Member) else None
    if node.is_python:
        owner = parent.parent if isinstance(parent, ir.Field) else None
        is_argument = isinstance(owner, ir.Call) and owner.name[:1].isupper() and "Task" not in owner.name
        is_result = (
            isinstance(parent, ir.List) and isinstance(node.statement, ir.Return) and not node.enclosing(ir.Call)
        )
        return bool(field or is_argument or is_result) and not _waits_for_held_work(node.module)
    saves = (call for call in function.find(ir.Call) if call.name == "save" and call.start > node.start)
    return field is not None and any(dotted(field.base) in map(dotted, (c.receiver, *c.args)) for c in saves)


@cache
def _waits_for_held_work(module: ir.Module) -> bool:
    if module.mentions(b"gather", b"_task", b"future", b"asyncio.wait", b"as_completed", b"concurren", b"coro"):
        return True
    return any(not isinstance(each.value, ir.Call) for each in module.find(ir.Await, deep=True))


def _is_among_results(node: Node) -> bool:
    """In `return { user: load() }`, unless a type, the key, GraphQL or a page loader says that it is meant."""
    field, function = node.parent, node.function
    if not (isinstance(field, ir.Field) and field.parent and isinstance(field.parent.parent, ir.Return)):
        return False
    if function is None or not function.is_async or function.returns or node.is_python:
        return False
    is_streamed = function.name in ("load", "loader", "clientLoader") or node.module.mentions(b"resolver", b"graphql")
    return not is_streamed and _NAMES_A_PROMISE.isdisjoint(words(f"{field.key} {dotted(node).partition('(')[0]}"))
