"""Who decides the text of a value that is formatted into SQL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bughunt.concepts.iterations import iteration_of
from bughunt.concepts.queries.absence import is_tested
from bughunt.concepts.routes.inputs import client_input_in, client_values_in
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import callers_of
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.sql.alone import awaits_callers
from bughunt.facts.sql.checks import is_screened
from bughunt.resolve.calls import arguments_by_param, explicit_params
from bughunt.resolve.repo import Repo
from bughunt.resolve.strings import text_of
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import Binding, reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import before_folding, next_call, string_of

_TEXT_TYPE = Pattern(r"\b(str|string|any)\b")
_KEEPS_TEXT = frozenset({"join", "lower", "upper", "strip", "trim", "toLowerCase", "toUpperCase", "str", "String"})
_IS_SQL = frozenset(
    {"sql", "clause", "clauses", "where", "condition", "conditions", "fragment", "placeholders", "expr", "query"}
)
_IS_NAME = frozenset({"table", "column", "schema", "sequence"})
_IS_NUMBER = frozenset({"limit", "offset", "count", "size", "year", "month", "days", "ts", "timestamp", "n"})
_IS_TEXT = frozenset({"name", "username", "email", "password", "title", "search", "term", "comment", "description"})
_IS_KEY = frozenset({"id", "ids", "uuid", "uuids", "alias"})
_IS_VETTED = frozenset({"safe", "escaped", "quoted", "sanitized", "sanitised", "trusted"})
_OUTSIDE = Pattern(r"input\(|(sys|process)\.argv\[")
_KINDS = ("client", "anyone", "unproven")
_MAX_HOPS = 3
_MAX_CALLERS = 8


class Origin(NamedTuple):
    """`kind` is "client", "anyone" (a user types it, or a function that nothing calls yet takes it) or "unproven".

    The last is a value that the project's own code passes, or a client's that a check may have turned away.
    """

    kind: str
    node: Node


def text_origin(repo: Repo, value: Node, is_data: bool, hops: int = _MAX_HOPS) -> Origin | None:
    """None for text that the program itself chooses, for what cannot be text, and where it cannot be told."""
    if client_values_in(repo, value):
        sent = client_input_in(repo, value)
        is_checked = sent and (is_screened(repo, value) or is_screened(repo, sent))
        return Origin("unproven" if is_checked else "client", sent) if sent else None
    if _OUTSIDE.match(definition_of(repo, value).text) and is_in_full_sight(repo, value):
        return Origin("anyone", value)
    found = (_origin_of_parameter(repo, each, is_data, hops) for each in (_parameters_in(value, 4) if hops else ()))
    origin = _surest(found)
    return origin._replace(kind="unproven") if origin and is_screened(repo, value) else origin


def _origin_of_parameter(repo: Repo, binding: Binding, is_data: bool, hops: int) -> Origin | None:
    param, function, name = binding.site, binding.site.function, words(binding.target.text)
    assert isinstance(param, ir.Param) and function
    is_data = is_data and _IS_NAME.isdisjoint([*name, *(word for key in binding.keys for word in words(str(key)))])
    if not _IS_VETTED.isdisjoint(name) or (not is_data and not _IS_SQL.isdisjoint(name)):
        return None
    callers = callers_of(repo, function)
    passed = [each for call in callers or () if (each := _argument(call, function, param, binding))]
    origin = _surest(text_origin(repo, each, is_data, hops - 1) for each in passed[:_MAX_CALLERS])
    if origin and origin.kind == "client":
        return origin
    is_number = not _IS_NUMBER.isdisjoint(name[-1:]) and param.annotation is None
    if is_number or (callers and not any(text_of(repo, each).holes for each in passed)):
        return None
    if (is_data or not callers) and awaits_callers(repo, function):
        return Origin("anyone", binding.target)
    is_own_key = bool(callers) and not _IS_KEY.isdisjoint(name[-1:]) and not is_in_full_sight(repo, function.body)
    return Origin("unproven", binding.target) if is_data and not is_own_key else None


def _surest(origins: Iterable[Origin | None]) -> Origin | None:
    return min(filter(None, origins), key=lambda each: _KINDS.index(each.kind), default=None)


def _argument(call: ir.Call, function: ir.Function, param: ir.Param, binding: Binding) -> Node | None:
    argument = arguments_by_param(call, function).get(param)
    return argument.get(str(binding.keys[0])) if binding.keys and isinstance(argument, ir.Record) else argument


def _parameters_in(node: Node, depth: int) -> Iterator[Binding]:
    """The parameters whose text the value holds unchanged and unchecked."""
    if isinstance(node, ir.Call) and node.name in _KEEPS_TEXT:
        for operand in filter(None, (node.receiver, *node.args)):
            yield from _parameters_in(operand, depth)
    elif isinstance(node, ir.Op) and node.operator in ("or", "??"):
        yield from _parameters_in(node.operands[0], depth)
    elif isinstance(node, ir.Name) and depth and not _is_checked(node):
        for binding in reaching(node):
            if binding.value:
                yield from _parameters_in(binding.value, depth - 1)
            elif collection := _collection_behind(binding):
                yield from _parameters_in(collection, depth - 1)
            elif _is_text_parameter(binding):
                yield binding
    elif isinstance(node, ir.Index | ir.Member) and isinstance(node.base, ir.Name) and not _is_checked(node.base):
        key = node.name if isinstance(node, ir.Member) else string_of(node.key)
        for binding in (each._replace(keys=(key,)) for each in reaching(node.base) if key and not each.keys):
            is_text = binding.annotation or isinstance(node, ir.Index) or not _IS_TEXT.isdisjoint(words(key or ""))
            if is_text and _is_text_parameter(binding):
                yield binding


def _collection_behind(binding: Binding) -> Node | None:
    """What a loop's variable, or the parameter of a callback such as `map`'s, is an item of."""
    site = binding.site
    iteration = iteration_of(site.scope.parent if isinstance(site, ir.Param) and site.scope.parent else site)
    return iteration.collection if iteration and iteration.item is site else None


def _is_text_parameter(binding: Binding) -> bool:
    param, function = binding.site, binding.site.function
    if not isinstance(param, ir.Param) or not function or not function.name or param not in explicit_params(function):
        return False
    declared: Node | None = param.annotation
    if param.annotation and binding.keys:
        declared = next(
            (field.value for field in param.annotation.fields if field.key == binding.keys[0]), param.annotation
        )
        if param.annotation.name != "{}":
            return not _IS_TEXT.isdisjoint(words(str(binding.keys[0])))
    is_number = isinstance(param.default, ir.Literal) and isinstance(param.default.value, int | float)
    return bool(_TEXT_TYPE.search(declared.text)) if declared else not is_number


def _is_checked(name: ir.Name) -> bool:
    """Whether earlier code looks into the value, which is more than asking if there is one."""
    variable = variable_of(name)
    earlier = (use for use in (variable.uses if variable else ()) if use.start < name.start)
    return any(_is_inspection(use) for use in earlier)


def _is_inspection(use: Node) -> bool:
    if (folded := next_call(use)) and before_folding(folded) is not folded:
        return _is_inspection(folded)
    user = use.parent
    if isinstance(user, ir.Op):
        is_against_null = any(isinstance(each, ir.Literal) and each.value is None for each in user.operands)
        return user.operator in ("in", "not in", "==", "!=") and not is_against_null
    if isinstance(user, ir.Member) and isinstance(user.parent, ir.Call):
        return user.name.startswith("is") or user.name == "match"
    is_check = isinstance(user, ir.Call) and words(user.name)[:1] in (
        ("assert",),
        ("validate",),
        ("check",),
        ("ensure",),
    )
    return is_check or (isinstance(user, ir.Call) and is_tested(user))
