"""Places that need a settled value, and so cannot mean a promise."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.asynchrony.annotations import is_awaitable_type
from bughunt.concepts.asynchrony.pending import PROMISE_METHODS, TOPIC, async_callee, is_pending, may_be_builder
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.naming import words
from bughunt.resolve.calls import arguments_by_param, callee_of, model_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, next_call, string_of

_ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "<", ">", "<=", ">=", "neg"})
_OF_A_PROMISE = PROMISE_METHODS | {"close", "send", "throw", "cancel", "abort", "__await__", "unwrap", "constructor"}
_TAKES_VALUES = frozenset(
    {"JSON.parse", "JSON.stringify", "String", "Number", "parseInt", "parseFloat", "Object.keys", "Object.entries"}
    | {"Object.values", "Buffer.from", "res.json", "res.send", "len", "int", "float", "sorted", "list", "json.dumps"}
    | {"json.loads", "jsonify", "JSONResponse", "JsonResponse"}
)
_NAMES_A_PROMISE = frozenset(
    {"promise", "pending", "done", "ready", "finished", "completed", "completion", "closed", "task", "wait", "deferred"}
)
_PLAIN_TYPES = frozenset({"str", "int", "float", "bool", "bytes", "dict", "list", "string", "number", "boolean"})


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
    elif (use := _early_use(call)) and (callee := async_callee(repo, call)) and callee.is_async:
        if not isinstance(call.callee, ir.Function):  # One called on the spot is started early on purpose.
            yield Use(call, "value", use)
    elif _may_be_handed_over(call) and is_pending(repo, call) and _callee_needs_value(repo, call):
        yield Use(call, "value", call)


def _is_subscribed_to(repo: Repo, promise: Node) -> bool:
    """`load().done(show)`, as opposed to reading a field that is named `done`."""
    follower = next_call(promise)
    model = model_of(repo, follower, TOPIC) if follower and follower.args else None
    return model is not None and model.role == "subscribes"


def _settled_use(node: Node) -> tuple[str, Node] | None:
    """Where a call's value is tested or worked on, directly or through the variable that takes it."""
    parent = node.parent
    if is_tested(node):
        return "condition", node
    if _is_worked_on(node):
        return "value", node
    is_kept = isinstance(node, ir.Call) and isinstance(parent, ir.Assign) and parent.value is node
    return _through_variable(parent.target) if is_kept and isinstance(parent, ir.Assign) else None


def _may_be_handed_over(argument: ir.Call) -> bool:
    """Only in an async function, where nothing else explains a missing `await`."""
    function = argument.function
    return isinstance(argument.parent, ir.Call) and function is not None and function.is_async


def _callee_needs_value(repo: Repo, argument: Node, depth: int = CALL_DEPTH) -> bool:
    call = argument.parent
    if not (depth and isinstance(call, ir.Call) and (callee := callee_of(repo, call))):
        return False
    param = next((p for p, value in arguments_by_param(call, callee).items() if value is argument), None)
    if param is None or param.annotation:
        return param is not None and param.annotation is not None and param.annotation.name in _PLAIN_TYPES
    uses = variable.uses if (variable := variable_of(param.target)) else []
    is_needed = any(_is_worked_on(use) or _callee_needs_value(repo, use, depth - 1) for use in uses)
    return is_needed and not any(map(_is_waited_for, uses))


def _through_variable(target: Node) -> tuple[str, Node] | None:
    variable = variable_of(target)
    if variable is None or any(map(_is_waited_for, variable.uses)):
        return None
    if sum(not (each.is_bare_declaration or is_null(each.value)) for each in variable.bindings) > 1:
        return None
    uses = [use for name in variable.uses if (use := _settled_use(name))]
    # `if (!loading) loading = load()` and `if (loading) return loading` test for the promise itself.
    is_slot = len(variable.bindings) > 1 or (
        not target.is_python and _is_looked_up(target) and any(isinstance(u.parent, ir.Return) for u in variable.uses)
    )
    return next((use for use in uses if not (is_slot and use[0] == "condition")), None)


def _is_looked_up(target: Node) -> bool:
    value = target.parent.value if isinstance(target.parent, ir.Assign) else None
    return isinstance(value, ir.Call) and value.name == "get"


def _early_use(call: ir.Call) -> Node | None:
    """Uses that are wrong for a plain promise, though not for a library's: a field read before the `await`, and a
    place among the results of an async function."""
    holder = call.parent.target if isinstance(call.parent, ir.Assign) and call.parent.value is call else None
    variable = variable_of(holder) if holder else None
    if variable is None or len(variable.bindings) > 1:
        return call if _is_among_results(call) else None
    if any(map(_is_waited_for, variable.uses)):
        return next((use for use in variable.uses if isinstance(use.parent, ir.Member) and _is_worked_on(use)), None)
    return variable.uses[0] if len(variable.uses) == 1 and _is_among_results(variable.uses[0]) else None


def _is_among_results(node: Node) -> bool:
    """In `return { user: load() }`, unless a type, the key or a streaming page loader says that it is meant."""
    field, function = node.parent, node.function
    if not (isinstance(field, ir.Field) and field.parent and isinstance(field.parent.parent, ir.Return)):
        return False
    if function is None or not function.is_async or function.returns or node.is_python:
        return False
    is_streamed = function.name in ("load", "loader", "clientLoader")
    return not is_streamed and _NAMES_A_PROMISE.isdisjoint(words(f"{field.key} {dotted(node).partition('(')[0]}"))


def _is_waited_for(name: Node) -> bool:
    parent = name.parent
    return isinstance(parent, ir.Await) or (isinstance(parent, ir.Member) and parent.name in PROMISE_METHODS)


def is_tested(node: Node) -> bool:
    parent = node.parent
    if isinstance(parent, ir.If | ir.Loop):
        return parent.test is node
    if not isinstance(parent, ir.Op):
        return False
    if parent.operator in ("and", "or"):
        return node is not parent.operands[-1] or is_tested(parent)
    if parent.operator in ("==", "!="):
        return any(isinstance(operand, ir.Literal) for operand in parent.operands)
    return parent.operator in ("not", "?:", "assert") and node is parent.operands[0]


def _is_worked_on(node: Node) -> bool:
    parent = node.parent
    match parent:
        case ir.Member():
            is_set = isinstance(parent.parent, ir.Assign) and parent.parent.target is parent
            return parent.name not in _OF_A_PROMISE and not is_set
        case ir.Index():
            return string_of(parent.key) not in PROMISE_METHODS
        case ir.Template():
            return not (isinstance(parent.parent, ir.Call) and parent.parent.is_tagged)
        case ir.Op():
            return parent.operator in _ARITHMETIC
        case ir.Loop():
            return parent.source is node and not parent.is_async
        case ir.Assign():
            is_unpacked = isinstance(parent.target, ir.List | ir.Record)
            return parent.value is node and (is_unpacked or parent.operator in ("+=", "-="))
        case ir.Spread():
            return True
        case ir.Field():
            return isinstance(parent.parent, ir.Record) and _is_sent_off(parent.parent)
    return _is_sent_off(node)


def _is_sent_off(node: Node) -> bool:
    """Serialised or converted; or returned by a coroutine, which unlike a promise does not unwrap it."""
    if isinstance(node.parent, ir.Return):
        function = node.function
        if function is None or not (node.is_python and function.is_async) or node.enclosing(ir.Try):
            return False
        return function.returns is None or not is_awaitable_type(function.returns)
    call = node.parent
    return isinstance(call, ir.Call) and node in call.args[:1] and dotted(call.callee) in _TAKES_VALUES
