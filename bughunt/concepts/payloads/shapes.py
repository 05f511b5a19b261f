"""The keys and types that one side writes into a message, and those that the other side reads from it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from bughunt.concepts.handles import Handle, handle_of
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.constants import options_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of, member_bindings, resolve
from bughunt.resolve.variables import Binding, reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, string_of, unawaited

_CONVERSIONS = {
    **dict.fromkeys(("str", "String", "repr", "format", "toString", "toFixed", "isoformat", "dumps", "join"), "string"),
    **dict.fromkeys(("int", "float", "len", "round", "sum", "Number", "parseInt", "parseFloat"), "number"),
    **dict.fromkeys(("list", "sorted", "map", "filter", "split", "tolist"), "list"),
}
_METHOD_NEEDS = {
    **dict.fromkeys(("toFixed", "toPrecision"), "number"),
    **dict.fromkeys(("trim", "strip", "split", "lower", "upper", "toLowerCase", "toUpperCase", "startswith"), "string"),
    **dict.fromkeys(("map", "forEach", "filter", "reduce", "append", "push"), "list"),
    **dict.fromkeys(("items", "get", "keys"), "object"),
}
_MAX_DEPTH = 4
_ANNOTATED = {"number": "number", "string": "string", "boolean": "boolean", "Array": "list"}


class Written(NamedTuple):
    """Unless `is_complete`, the message may have other keys too."""

    values: dict[str, list[Node]]
    is_complete: bool


class Read(NamedTuple):
    """A read that `is_optional` copes with a missing key."""

    key: str
    node: Node
    is_optional: bool


class Reads(NamedTuple):
    """Unless `is_complete`, the whole message also goes where other keys may be read."""

    reads: list[Read]
    is_complete: bool


def keys_written(repo: Repo, messages: Iterable[Node]) -> Written:
    """The keys of any of the messages, each with the values that it is given."""
    values: dict[str, list[Node]] = {}
    forms = [options_of(repo, form) for message in messages for form in forms_of(repo, message)]
    for form in forms:
        for key, value in form.values.items():
            values.setdefault(key, []).append(value)
    return Written(values, bool(values) and all(form.is_complete for form in forms))


def forms_of(repo: Repo, message: Node, depth: int = 0) -> list[Node]:
    """The expressions that a message can be: each value of its variable or parameter, and each return of its helper."""
    value = unawaited(definition_of(repo, unawaited(message)))
    options: list[Node | None] = []
    if isinstance(value, ir.Name) and depth < _MAX_DEPTH:
        bindings = [binding for binding in reaching(value) if not binding.is_bare_declaration]
        options = [option for binding in bindings for option in _given(repo, binding)]
    elif isinstance(value, ir.Call) and depth < _MAX_DEPTH and (callee := callee_of(repo, value)):
        options = [each.value for each in callee.find(ir.Return)]
    if not options or None in options:
        return [value]
    return [form for option in filter(None, options) for form in forms_of(repo, option, depth + 1)]


def _given(repo: Repo, binding: Binding) -> list[Node | None]:
    """What a binding sets; for a parameter, what the calls in its own file pass."""
    param, function = binding.site, binding.site.function
    if not isinstance(param, ir.Param) or function is None or binding.keys:
        return [binding.value]
    named = (call for call in function.module.find(ir.Call, deep=True) if call.name == function.name)
    return [arguments_by_param(call, function).get(param) for call in named if callee_of(repo, call) is function] or [
        None
    ]


def keys_read(message: Handle) -> Reads:
    reads, is_complete = [], not message.escapes
    for key, node in message.keyed():
        call = node.parent if isinstance(node.parent, ir.Call) and node.parent.callee is node else None
        if isinstance(node.parent, ir.Assign) and node.parent.target is node:
            is_complete = False
            reads.append(Read(f"={key}", node, True))
        elif call and key in ("get", "pop") and (name := string_of(call.argument(0))):
            reads.append(Read(name, call, key == "get" or len(call.args) > 1))
        elif call or key is None or (node.is_python and isinstance(node, ir.Member)):
            is_complete = False
        else:
            reads.append(Read(key, node, _copes_without(key, node)))
    for mention in message.mentions:
        test = mention.parent
        if isinstance(test, ir.Op) and test.operator in ("in", "not in") and (name := string_of(test.operands[0])):
            reads.append(Read(name, test, True))
    own = {read.key[1:] for read in reads if read.key.startswith("=")}
    return Reads([read for read in reads if read.key.lstrip("=") not in own], is_complete)


def _copes_without(key: str, read: Node) -> bool:
    parent = read.parent
    is_tested = isinstance(parent, ir.If) or (isinstance(parent, ir.Member) and parent.is_optional)
    has_default = isinstance(read, ir.Op) or (
        isinstance(parent, ir.Op) and parent.operator in ("or", "??", "and", "not", "?:", "typeof")
    )
    if not read.is_python and (is_tested or has_default):
        return True
    return any(key in test.text and not test.contains(read) for test, _ in conditions_at(read))


def json_type_of(repo: Repo, node: Node) -> str | None:
    """String, number, boolean, list or object, where the expression shows which."""
    match value := definition_of(repo, node):
        case ir.Literal(value=bool()):
            return "boolean"
        case ir.Literal(value=str()) | ir.Template():
            return "string"
        case ir.Literal(value=int() | float()):
            return "number"
        case ir.List() | ir.Comprehension(kind="list"):
            return "list"
        case ir.Record() | ir.Comprehension(kind="dict"):
            return "object"
        case ir.Call() if dotted(value.receiver) not in ("path", "os.path"):
            return _CONVERSIONS.get(value.name)
    return None


def type_needed_by(repo: Repo, read: Read) -> tuple[str, Node] | None:
    """The JSON type that the reader's use of a value, or its declared type, calls for, and the place that says so."""
    for use in handle_of(repo, read.node).mentions:
        parent, call = use.parent, next_call(use)
        if call and call.name in _METHOD_NEEDS:
            return _METHOD_NEEDS[call.name], call
        if isinstance(parent, ir.Op) and len(parent.operands) == 2:
            other = json_type_of(repo, parent.operands[parent.operands[0] is use])
            is_strict = parent.operator in ("==", "!=") and (use.is_python or "===" in parent.text.replace("!", "="))
            is_sum = other == "number" and (parent.operator == "+" or (use.is_python and parent.operator in "-/<=>="))
            if other and (is_strict or is_sum):
                return other, parent
    declared = (
        member_bindings(repo, resolve(repo, read.node.base), read.key) if isinstance(read.node, ir.Member) else []
    )
    for site in (binding.site for binding in declared):
        if isinstance(site, ir.Field) and isinstance(site.value, ir.TypeRef) and site.value.name in _ANNOTATED:
            return _ANNOTATED[site.value.name], site
    return None
