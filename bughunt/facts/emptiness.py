"""Whether a collection can be empty where it is used."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from bughunt.concepts.iterations import Iteration, iteration_of
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.orm import query_held_by
from bughunt.concepts.routes.finder import route_around, route_of
from bughunt.concepts.routes.inputs import client_values_in
from bughunt.concepts.scripts import is_one_off
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import MAX_FILES, callers_of, mentions_in
from bughunt.facts.sight import is_brief, is_in_full_sight
from bughunt.facts.sql.alone import awaits_callers, stands_alone
from bughunt.facts.sql.checks import is_screened
from bughunt.facts.summaries import effects_of
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.constants import changes_to, constant_of
from bughunt.resolve.dataflow import inputs_of
from bughunt.resolve.mutation import GROWS
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import bindings_of, definition_of, resolve
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, place_of, quoted, unawaited

_SAME_SIZE_FUNCTIONS = frozenset(
    {"list", "tuple", "set", "frozenset", "sorted", "reversed", "enumerate", "range", "len", "str", "repr"}
    | {"Set", "Array", "from", "uniq", "keys", "values", "entries"}
)
_SAME_SIZE_METHODS = frozenset({"map", "fill", "sort", "toSorted", "reverse", "keys", "values", "items", "join"})
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_CUTS = frozenset({"split", "chunk", "batch", "slice", "splice", "islice", "concat"})
_DEMANDS_ITEM = Pattern(r"\.min\(|non?t?_?empty|min_?(length|items|size)")
_MAX_STEPS = 20
_CALLER_DEPTH = 2
_How = tuple[str, bool] | None


class Emptiness(NamedTuple):
    """`collection` is the list as the user would name it, and `how` completes "…: the query fails".

    `is_shown` says that the code shows how it comes to be empty. Otherwise only no guard was found.
    """

    collection: Node
    how: str
    is_shown: bool


def possibly_empty(repo: Repo, value: Node, *uses: Node, depth: int = 0) -> Emptiness | None:
    """None if a guard at `value` or one of its `uses`, or the way that it is made, keeps it from being empty."""
    lineage = list(_same_size(value))
    places = (value, *uses, *(node for node in lineage if node.scope is value.scope))
    spellings = {_spelling(node) for node in lineage} - {""}
    if any(_rules_out_empty(repo, test, holds, spellings) for place in places for test, holds in conditions_at(place)):
        return None
    source = lineage[-1]
    if not _can_shrink(source) and _is_input_measured(value, places):
        return None
    named = next((node for node in reversed(lineage) if isinstance(node, ir.Name | ir.Member)), source)
    found = _how_empty(repo, source, quoted(named), value, depth)
    return Emptiness(named, found[0], found[1] and not is_one_off(value.module.path)) if found else None


def _spelling(node: Node) -> str:
    """How a test would write the same list: by its name, or by repeating the filter that makes it."""
    if isinstance(node, ir.Call) and node.name == "filter":
        return "".join(node.text.split())
    return dotted(node) if isinstance(node, ir.Name | ir.Member | ir.Index) else ""


def _can_shrink(source: Node) -> bool:
    return isinstance(source, ir.List | ir.Comprehension) or (
        isinstance(source, ir.Call) and source.name in ("filter", "flatMap")
    )


def _is_input_measured(value: Node, places: Iterable[Node]) -> bool:
    """Whether a test has measured a list that the value is made from in a way that is not known, such as grouping."""
    inputs = {binding.target.text for binding in inputs_of(value)} - {dotted(node) for node in _same_size(value)}
    sizes = (
        node for place in places for test, _ in conditions_at(place) for node in test.find(ir.Node) if _is_size(node)
    )
    return any(name.id in inputs for size in sizes for name in size.find(ir.Name))


def _same_size(node: Node | None) -> Iterator[Node]:
    """The value, then each that it is made from and that is empty exactly when it is."""
    for _ in range(_MAX_STEPS):
        if node is None:
            return
        node = unawaited(node)
        yield node
        node = _made_from(node)


def _made_from(node: Node) -> Node | None:
    match node:
        case ir.Name() if len(bindings := reaching(node)) == 1:
            return bindings[0].value
        case ir.Member(name="length" | "size"):
            return node.base
        case ir.Comprehension(loop=loop) if isinstance(loop.body.statements[0], ir.Op):
            return loop.source
        case ir.List(items=[ir.Spread(value=spread)]):
            return spread
        case ir.List(items=[]):
            growths = changes_to(node)
            iteration = _filler_of(growths[0]) if len(growths) == 1 else None
            return iteration.collection if iteration and _adds_for_each(growths[0]) else None
        case ir.Op(operator="*", operands=[left, right]):
            return right if isinstance(left, ir.List | ir.Literal) else left
        case ir.Op(operator="or" | "??", operands=[first, ir.List(items=[])]):
            return first
        case ir.Record() if length := node.get("length"):
            return length
        case ir.Call():
            return _passed_through(node)
    return None


def _filler_of(growth: Node) -> Iteration | None:
    """The loop or `forEach` in which a list grows."""
    holder = growth.enclosing(ir.Loop) or growth.scope.parent
    return iteration_of(holder) if isinstance(holder, ir.Loop | ir.Call) else None


def _adds_for_each(growth: Node) -> bool:
    holder: ir.Loop | ir.Scope = growth.enclosing(ir.Loop) or growth.scope
    skips = holder is growth.scope and any(each.end < growth.start for each in holder.find(ir.Return))
    return growth.statement.parent is holder.body and not holder.find(ir.Jump) and not skips


def _passed_through(call: ir.Call) -> Node | None:
    takes_list = (
        call.is_python or dotted(call.receiver) in ("sql", "Prisma", "Object", "Array", "_") or not call.receiver
    )
    if call.args and takes_list and call.name in ("join", "map", *_SAME_SIZE_FUNCTIONS):
        return call.args[-1 if call.is_python and call.name == "map" else 0]
    only_narrows_type = call.name == "filter" and dotted(call.argument(0)) == "Boolean"
    return call.receiver if call.name in _SAME_SIZE_METHODS or only_narrows_type else None


def _how_empty(repo: Repo, source: Node, name: str, value: Node, depth: int) -> _How:
    match source:
        case ir.Name() if len(bindings := reaching(source)) == 1:
            site = bindings[0].site
            if isinstance(site, ir.Param):
                return _how_passed_empty(repo, source, site, name, bindings[0].keys, depth)
            return _of_unknown_make(repo, source, f"{name} is empty", depth) if isinstance(site, ir.Assign) else None
        case ir.List(items=[]):
            growths = [change for change in changes_to(source) if isinstance(change, ir.Call) and change.name in GROWS]
            is_filled = any(always_before(growth, value) for growth in growths if growth.module is value.module)
            if is_filled or not growths or any(map(_is_either_way, growths)):
                return None
            is_picked = len(growths) == 1 and _filler_of(growths[0]) is not None
            return f"nothing is added to {name}", is_picked and is_in_full_sight(repo, source)
        case ir.Comprehension() | ir.Call(name="filter" | "flatMap"):
            return f"no item qualifies for {name}", is_in_full_sight(repo, source)
        case ir.Member(base=ir.Name() as base) if param := _options_parameter(base):
            return _how_passed_empty(repo, source, param, name, (source.name,), depth)
        case ir.Member() | ir.Index(key=ir.Literal()):
            definition = definition_of(repo, source)
            is_fixed = isinstance(definition, ir.Record | ir.Class) or (
                isinstance(definition, ir.List) and definition.items
            )
            is_fixed = is_fixed or dotted(source).rpartition(".")[2].isupper()
            return None if is_fixed else _of_unknown_make(repo, source, f"{name} is empty", depth)
        case ir.Call() if _CUTS.isdisjoint(words(source.name)) and not _gives_subquery(repo, source):
            return _of_unknown_make(repo, source, f"{quoted(source)} returns nothing", depth)
    return None


def _of_unknown_make(repo: Repo, source: Node, how: str, depth: int) -> _How:
    """A client's list and a field that starts empty are shown to be empty. A parent row may promise a query's rows."""
    if client_values_in(repo, source):
        return how, _is_sent_freely(repo, source)
    if isinstance(source, ir.Call) and effects_of(repo, source, query_of, 1):
        return how, is_in_full_sight(repo, source)
    is_field = isinstance(source, ir.Member) and dotted(source.base) in ("self", "this")
    starts = (each.value for each in bindings_of(repo, source)) if is_field else ()
    if any(isinstance(start, ir.List) and not start.items for start in starts):
        return how, True
    is_unseen = not (isinstance(source, ir.Call) and callee_of(repo, source))
    is_shown = is_unseen and source.function is not None and stands_alone(repo, source)
    return (how, is_shown) if depth == 0 or is_brief(repo, source.scope) else None


def _is_sent_freely(repo: Repo, source: Node) -> bool:
    """A schema or a validator may demand an item, unless it is in sight and does not."""
    route = route_around(repo, source)
    is_free = not (route and route.schema) and not all(each.is_narrowed for each in client_values_in(repo, source))
    is_lax = not is_free and is_in_full_sight(repo, source) and not _DEMANDS_ITEM.search(source.module.text)
    return (is_free or is_lax) and not is_screened(repo, source)


def _gives_subquery(repo: Repo, call: ir.Call) -> bool:
    """A helper that returns a query unsent, for the database to run inside another."""
    if isinstance(call.parent, ir.Await):
        return False
    helper = callee_of(repo, call)
    returned = [query_held_by(repo, each.value) for each in helper.find(ir.Return) if each.value] if helper else []
    return any(query and not query.is_run for query in returned) or words(call.name)[-1:] in (("query",), ("subquery",))


def _options_parameter(name: ir.Name) -> ir.Param | None:
    """The parameter, if it is a plain record of named arguments."""
    sites = [each.site for each in reaching(name) if not each.keys]
    param = sites[0] if len(sites) == 1 and isinstance(sites[0], ir.Param) else None
    return param if param and param.annotation and param.annotation.name == "{}" else None


def _is_either_way(growth: ir.Call) -> bool:
    """Under an `else`, or under a test of the list itself, an addition may well be the fallback."""
    branch = growth.enclosing(ir.If)
    return (
        branch is not None
        and not growth.enclosing(ir.Loop)
        and (branch.otherwise is not None or dotted(growth.receiver) in branch.test.text)
    )


def _how_passed_empty(repo: Repo, use: Node, param: ir.Param, name: str, keys: tuple[object, ...], depth: int) -> _How:
    function = param.function
    promise = param.annotation.text if param.annotation else ""
    if function is None or "NonEmpty" in promise or (", ..." in promise and not param.is_python):
        return None
    if isinstance(function.parent, ir.Call) and function.parent.name in ("map", "forEach", "flatMap"):
        return None  # One of several groups or chunks.
    how = f"{place_of(function)} is given an empty {name}"
    if client_values_in(repo, use):
        return how, _is_sent_freely(repo, use)
    if depth >= _CALLER_DEPTH:
        return None
    callers = None if len(keys) > 1 else callers_of(repo, function)
    if not callers:
        return None if _has_unseen_callers(repo, function) else (how, awaits_callers(repo, function))
    handed = [_is_handed_empty(repo, call, function, param, keys, depth) for call in callers]
    return None if all(each is None for each in handed) else (how, any(handed))


def _is_handed_empty(
    repo: Repo, call: ir.Call, function: ir.Function, param: ir.Param, keys: tuple[object, ...], depth: int
) -> bool | None:
    """True if this call is shown to pass an empty list, False if it merely may, None if it cannot."""
    given = arguments_by_param(call, function).get(param)
    if keys:
        given = given.get(str(keys[0])) if isinstance(given, ir.Record) else None
    if given is None or (isinstance(given, ir.List) and not given.items):
        return given is not None
    empty = possibly_empty(repo, given, call, depth=depth + 1)
    return empty.is_shown if empty else None


def _has_unseen_callers(repo: Repo, function: ir.Function) -> bool:
    """Other files name it, so a guard may well be there. A route's handler is called by clients."""
    module, name = function.module, function.name
    paths = [path for path in repo.mentioning(name, module.language) if path != module.path] if name else []
    if len(paths) > MAX_FILES:
        return route_of(repo, function) is None
    mentions = (node for other in filter(None, map(repo.module, paths)) for node in mentions_in(other, name))
    # A namesake's definition is no mention, and its uses resolve to it.
    return (
        any(not isinstance(resolve(repo, node), ir.Function) for node in mentions) and route_of(repo, function) is None
    )


def _rules_out_empty(repo: Repo, test: Node, holds: bool, spellings: set[str]) -> bool:
    """A test that mentions the list and cannot be worked out is taken for a guard."""
    if isinstance(test, ir.Op) and test.operator in ("and", "or"):
        return all(_rules_out_empty(repo, operand, holds, spellings) for operand in test.operands)
    if isinstance(test, ir.Op) and test.operator == "not":
        return _rules_out_empty(repo, test.operands[0], not holds, spellings)
    if isinstance(test, ir.Call) and any(name.startswith(f"{dotted(test.receiver)}.") for name in spellings):
        return True  # The list's owner was asked something, as in `self.is_full()`.
    if spellings.isdisjoint(map(_spelling, test.find(ir.Node))):
        return False
    return _outcome_when_empty(repo, test, spellings) != holds


def _outcome_when_empty(repo: Repo, test: Node, spellings: set[str]) -> bool | None:
    if _is_size(test):
        return False
    if dotted(test) in spellings:
        is_text = any(isinstance(node, ir.Call) and node.name == "join" for node in _same_size(test))
        return not (test.is_python or is_text)  # An empty array is truthy.
    if isinstance(test, ir.Call) and test.name in ("isArray", "isinstance"):
        return True
    if isinstance(test, ir.Op) and test.operator in _COMPARISONS:
        if any(map(is_null, test.operands)):
            return test.operator == "!="
        sides = [0 if _is_size(side) else constant_of(repo, side) for side in test.operands]
        if all(isinstance(side, int) for side in sides):
            return _COMPARISONS[test.operator](*sides)
    return None


def _is_size(node: Node) -> bool:
    return (isinstance(node, ir.Member) and node.name in ("length", "size")) or (
        isinstance(node, ir.Call) and node.name == "len"
    )
