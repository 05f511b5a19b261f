"""Everything that is done with one value, such as a child process or a parsed message, wherever it is kept."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.members import SELF_NAMES
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, string_of, user_of

LISTENS = frozenset({"on", "once", "addListener", "addEventListener", "prependListener"})
_MAX_MENTIONS = 300


class Handle(NamedTuple):
    """`mentions` are the expressions that stand for the value, and the patterns that take it apart.

    `escapes` are those mentions that hand it to code which cannot be followed.
    """

    mentions: list[Node]
    escapes: list[Node]

    def parts(self, *names: str) -> list[Node]:
        """`value.name`, `value["name"]` and the `name` of `const { name } = value`."""
        return [node for key, node in self.keyed() if key in names]

    def keyed(self) -> list[tuple[str | None, Node]]:
        """Every member, index and destructured field, with None for a key that is computed."""
        found: list[tuple[str | None, Node]] = []
        for mention in self.mentions:
            parent = mention.parent
            if isinstance(mention, ir.Record) and _is_target(mention):
                found += [(field.key, field.value) for field in mention.fields]
            elif isinstance(parent, ir.Member):
                found.append((parent.name, parent))
            elif isinstance(parent, ir.Index) and parent.base is mention:
                found.append((str(parent.key.value) if isinstance(parent.key, ir.Literal) else None, parent))
        return found

    def calls(self, *names: str) -> list[ir.Call]:
        return [call for mention in self.mentions if (call := next_call(mention)) and call.name in names]

    def listeners(self, *events: str) -> list[ir.Call]:
        return [call for call in self.calls(*LISTENS) if string_of(call.argument(0)) in events]


def handler_of(repo: Repo, listener: ir.Call) -> ir.Function | None:
    """The function that a call such as `on("close", …)` registers, also through a wrapper."""
    given = listener.argument(1)
    handler = resolve(repo, given) if given else None
    if isinstance(given, ir.Call) and (inner := [each for each in given.args if isinstance(each, ir.Function)]):
        return inner[-1]
    return handler if isinstance(handler, ir.Function) else None


@memoised
def handle_of(repo: Repo, *sources: Node) -> Handle:
    """Follows expressions or binding targets through variables, own fields, chained listeners and helpers."""
    mentions, escapes = list(sources), []
    seen = set(mentions)
    for mention in mentions:
        further = _next_mentions(repo, mention) if len(mentions) < _MAX_MENTIONS else None
        if further is None:
            escapes.append(mention)
        mentions += [node for node in further or () if node not in seen]
        seen.update(further or ())
    return Handle(mentions, escapes)


def _is_target(node: Node) -> bool:
    while isinstance(node.parent, ir.Field | ir.Record | ir.List | ir.Op):
        node = node.parent
    return isinstance(node.parent, ir.Assign | ir.Param | ir.With | ir.Loop) and node.parent.target is node


def _next_mentions(repo: Repo, mention: Node) -> list[Node] | None:
    if _is_target(mention):
        return _readers(mention)
    outer, user = user_of(mention)
    if outer is not mention:
        return [outer]
    match user:
        case ir.Assign() | ir.With():
            return [user.target] if user.target else []
        case ir.Member():
            call = next_call(mention)
            return [call] if call and call.name in LISTENS else []
        case ir.Op(operator="or" | "??" | "?:"):
            return [user]
        case ir.Call() if mention is not user.callee:
            return _parameter(repo, user, mention)
        case ir.Field(parent=ir.Call() as call):
            return _parameter(repo, call, mention)
        case ir.Return() | ir.Field() | ir.List() | ir.Spread() | ir.Export() | ir.Loop(kind="each" | "keys"):
            return None
    return []


def _parameter(repo: Repo, call: ir.Call, argument: Node) -> list[Node] | None:
    callee = callee_of(repo, call)
    bound = arguments_by_param(call, callee) if callee else {}
    return [param.target for param, given in bound.items() if given is argument and not param.is_field] or None


def _readers(target: Node) -> list[Node] | None:
    if isinstance(target, ir.Record | ir.List):
        return []
    if isinstance(target, ir.Op):
        return [target.operands[0]]
    if fields := field_mentions(target):
        return list(fields)
    variable = variable_of(target)
    return list(variable.uses) if variable else None


def field_mentions(field: Node) -> list[ir.Member]:
    """Every `self.name` or `this.name` in the class, given one of them or the field's declaration."""
    owner = field.enclosing(ir.Class, across_functions=True)
    is_declared = isinstance(field, ir.Name) and owner is not None and field.statement.parent is owner.body
    is_used = isinstance(field, ir.Member) and dotted(field.base) in SELF_NAMES
    if owner is None or not (is_used or (is_declared and _is_target(field) and not isinstance(field.parent, ir.Param))):
        return []
    return _fields(owner).get(dotted(field).rpartition(".")[2], [])


@cache
def _fields(owner: ir.Class) -> dict[str, list[ir.Member]]:
    fields: dict[str, list[ir.Member]] = {}
    for member in owner.find(ir.Member, deep=True):
        if isinstance(member.base, ir.Name) and member.base.id in SELF_NAMES:
            fields.setdefault(member.name, []).append(member)
    return fields
