"""Places that need a settled value, and so cannot mean a promise."""

from __future__ import annotations

from bughunt.concepts.asynchrony.annotations import is_awaitable_type
from bughunt.concepts.asynchrony.pending import PROMISE_METHODS
from bughunt.concepts.iterations import iteration_of
from bughunt.core.pattern import Pattern
from bughunt.resolve.variables import reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, string_of

_ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "<", ">", "<=", ">=", "neg"})
_OF_A_COROUTINE = {"close", "send", "throw", "__await__"}
_OF_A_PROMISE = PROMISE_METHODS | _OF_A_COROUTINE | {"caught", "cancel", "abort", "unwrap", "constructor"}
_SERIALISES = frozenset(
    {"JSON.stringify", "json.dumps", "jsonify", "JSONResponse", "JsonResponse", "NextResponse.json", "Response.json"}
    | {"c.json"}
)
_CONVERTS = frozenset(
    {"JSON.parse", "String", "Number", "parseInt", "parseFloat", "Object.keys", "Object.entries", "Object.values"}
    | {"Buffer.from", "len", "int", "float", "sorted", "list", "json.loads", "enumerate", "dict", "bool"}
)
_RESPONDS = Pattern(r"(res|response|reply)(\.\w+\(\))*\.(json|send|render)$|render(_template)?$|.*TemplateResponse$")
_MAX_BINDINGS = 20


def holder_of(value: Node) -> Node | None:
    """The target that the value is assigned to, alone or as one arm of a conditional."""
    parent = value.parent
    if isinstance(parent, ir.Op) and parent.operator == "?:":
        return holder_of(parent)
    return parent.target if isinstance(parent, ir.Assign) and parent.value is value else None


def uses_reached(target: Node) -> list[ir.Name]:
    """The uses that can see this assignment's value; none if one of them waits for it."""
    variable = variable_of(target)
    if variable is None or len(variable.bindings) > _MAX_BINDINGS:
        return []
    uses = [use for use in variable.uses if any(each.target is target for each in reaching(use))]
    return [] if any(map(is_waited_for, uses)) else uses


def is_waited_for(name: Node) -> bool:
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
        return isinstance(node, ir.Call) or any(isinstance(operand, ir.Literal) for operand in parent.operands)
    return parent.operator in ("not", "?:", "assert") and node is parent.operands[0]


def is_worked_on(node: Node) -> bool:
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
            return parent.operator in _ARITHMETIC or (
                parent.operator in ("in", "not in") and node is parent.operands[-1]
            )
        case ir.Loop():
            return parent.source is node and not parent.is_async
        case ir.Assign():
            is_unpacked = isinstance(parent.target, ir.List | ir.Record)
            return parent.value is node and (is_unpacked or parent.operator in ("+=", "-="))
        case ir.Spread():
            return True
        case ir.Field():
            return isinstance(parent.parent, ir.Record) and _is_record_sent_off(parent.parent)
    return _is_sent_off(node)


def _is_record_sent_off(record: ir.Record) -> bool:
    """Itself, within another, or through a variable that nothing reads a part of."""
    holder, target = record.parent, holder_of(record)
    if isinstance(holder, ir.Field) and isinstance(holder.parent, ir.Record):
        return _is_record_sent_off(holder.parent)
    uses = uses_reached(target) if target else []
    is_opened = any(isinstance(use.parent, ir.Member | ir.Index) for use in uses)
    return _is_sent_off(record) or (not is_opened and any(map(_is_sent_off, uses)))


def _is_sent_off(node: Node) -> bool:
    """Serialised or converted; or returned by a coroutine, which unlike a promise does not unwrap it."""
    if isinstance(node.parent, ir.Return):
        function = node.function
        attempt = node.enclosing(ir.Try)
        if function is None or not (node.is_python and function.is_async) or (attempt and attempt.body.contains(node)):
            return False
        is_recursion = isinstance(node, ir.Call) and dotted(node.callee) == function.name
        return is_recursion or function.returns is None or not is_awaitable_type(function.returns)
    call = node.parent
    is_converted = isinstance(call, ir.Call) and node is call.argument(0) and dotted(call.callee) in _CONVERTS
    return is_converted or is_serialised(node)


def is_serialised(node: Node) -> bool:
    """Whether it is encoded, or sent in a response, alone or as a field of a record."""
    call = node.parent
    if isinstance(call, ir.Field) and isinstance(call.parent, ir.Record):
        return is_serialised(call.parent)
    if not (isinstance(call, ir.Call) and node in call.args):
        return False
    callee = dotted(call.callee)
    return (node is call.args[0] and callee in _SERIALISES) or bool(_RESPONDS.regex.match(callee))


def has_items_worked_on(collection: Node) -> bool:
    """Whether a loop or a callback over it works on each item, and never waits for one."""
    each = next_call(collection) or collection.parent
    iteration = iteration_of(each) if each else None
    if iteration is None or iteration.collection is not collection:
        return False
    item = iteration.item
    if isinstance(item, ir.Loop) and (item.is_async or item.kind != "each"):
        return False
    target = item.target if isinstance(item, ir.Loop | ir.Param) else None
    variable = variable_of(target) if target else None
    uses = [use for use in variable.uses if iteration.node.contains(use)] if variable else []
    return isinstance(target, ir.Record) or (any(map(is_worked_on, uses)) and not any(map(is_waited_for, uses)))
