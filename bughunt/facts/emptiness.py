"""Whether a collection can be empty where it is used."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from bughunt.concepts.iterations import iteration_of
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.orm import query_held_by
from bughunt.concepts.routes.finder import route_of
from bughunt.concepts.routes.inputs import client_values_in
from bughunt.core.naming import words
from bughunt.facts.brevity import is_brief
from bughunt.facts.callers import MAX_FILES, callers_of, mentions_in
from bughunt.facts.summaries import effects_of
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.constants import changes_to, constant_of
from bughunt.resolve.dataflow import inputs_of
from bughunt.resolve.mutation import GROWS
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of, resolve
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
_MAX_STEPS = 20
_CALLER_DEPTH = 2


class Emptiness(NamedTuple):
    """`collection` is the list as the user would name it, and `how` completes "…: the query fails"."""

    collection: Node
    how: str


def possibly_empty(repo: Repo, value: Node, *uses: Node, depth: int = 0) -> Emptiness | None:
    """None if a guard at `value` or one of its `uses`, or the way that it is made, keeps it from being empty."""
    lineage = list(_same_size(value))
    places = (value, *uses, *(node for node in lineage if node.scope is value.scope))
    spellings = {dotted(node) for node in lineage if isinstance(node, ir.Name | ir.Member | ir.Index)}
    if any(_rules_out_empty(repo, test, holds, spellings) for place in places for test, holds in conditions_at(place)):
        return None
    source = lineage[-1]
    if not _can_shrink(source) and _is_input_measured(value, places):
        return None
    named = next((node for node in reversed(lineage) if isinstance(node, ir.Name | ir.Member)), source)
    how = _how_empty(repo, source, quoted(named), value, depth)
    return Emptiness(named, how) if how else None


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
            blocks = [growth.statement.parent for growth in changes_to(node)]
            filler = blocks[0].parent if len(blocks) == 1 and blocks[0] else None
            iteration = iteration_of(filler) if isinstance(filler, ir.Loop) and not filler.find(ir.Jump) else None
            return iteration.collection if iteration else None
        case ir.Op(operator="*", operands=[left, right]):
            return right if isinstance(left, ir.List | ir.Literal) else left
        case ir.Op(operator="or" | "??", operands=[first, ir.List(items=[])]):
            return first
        case ir.Record() if length := node.get("length"):
            return length
        case ir.Call():
            return _passed_through(node)
    return None


def _passed_through(call: ir.Call) -> Node | None:
    takes_list = (
        call.is_python or dotted(call.receiver) in ("sql", "Prisma", "Object", "Array", "_") or not call.receiver
    )
    if call.args and takes_list and call.name in ("join", "map", *_SAME_SIZE_FUNCTIONS):
        return call.args[-1 if call.is_python and call.name == "map" else 0]
    only_narrows_type = call.name == "filter" and dotted(call.argument(0)) == "Boolean"
    return call.receiver if call.name in _SAME_SIZE_METHODS or only_narrows_type else None


def _how_empty(repo: Repo, source: Node, name: str, value: Node, depth: int) -> str | None:
    match source:
        case ir.Name() if len(bindings := reaching(source)) == 1:
            site = bindings[0].site
            if isinstance(site, ir.Param):
                return _how_passed_empty(repo, site, name, bindings[0].keys, depth)
            return f"{name} is empty" if isinstance(site, ir.Assign) and _may_be(repo, source, depth) else None
        case ir.List(items=[]):
            growths = [change for change in changes_to(source) if isinstance(change, ir.Call) and change.name in GROWS]
            is_filled = any(always_before(growth, value) for growth in growths if growth.module is value.module)
            return (
                None if is_filled or not growths or any(map(_is_either_way, growths)) else f"nothing is added to {name}"
            )
        case ir.Comprehension() | ir.Call(name="filter" | "flatMap"):
            return f"no item qualifies for {name}"
        case ir.Member(base=ir.Name() as base) if param := _options_parameter(base):
            return _how_passed_empty(repo, param, name, (source.name,), depth)
        case ir.Member() | ir.Index(key=ir.Literal()):
            definition = definition_of(repo, source)
            is_fixed = isinstance(definition, ir.Record | ir.Class) or (
                isinstance(definition, ir.List) and definition.items
            )
            is_fixed = is_fixed or dotted(source).rpartition(".")[2].isupper()
            return None if is_fixed or not _may_be(repo, source, depth) else f"{name} is empty"
        case ir.Call() if _CUTS.isdisjoint(words(source.name)) and not _gives_subquery(repo, source):
            return f"{quoted(source)} returns nothing" if _may_be(repo, source, depth) else None
    return None


def _may_be(repo: Repo, source: Node, depth: int) -> bool:
    """Whether a list of unknown make counts as possibly empty. A caller's must be a client's list or a query's rows."""
    if depth == 0:
        return True
    is_rows = isinstance(source, ir.Call) and effects_of(repo, source, query_of, 1)
    return bool(is_rows or client_values_in(repo, source)) or is_brief(repo, source.scope)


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


def _how_passed_empty(repo: Repo, param: ir.Param, name: str, keys: tuple[object, ...], depth: int) -> str | None:
    function = param.function
    promise = param.annotation.text if param.annotation else ""
    if function is None or "NonEmpty" in promise or (", ..." in promise and not param.is_python):
        return None
    if isinstance(function.parent, ir.Call) and function.parent.name in ("map", "forEach", "flatMap"):
        return None  # One of several groups or chunks.
    how = f"{place_of(function)} is given an empty {name}"
    if depth >= _CALLER_DEPTH:
        return None
    callers = None if len(keys) > 1 else callers_of(repo, function)
    if not callers and _has_unseen_callers(repo, function):
        return None
    arguments = [(call, arguments_by_param(call, function).get(param)) for call in callers or ()]
    if keys:
        arguments = [
            (call, given.get(str(keys[0])) if isinstance(given, ir.Record) else None) for call, given in arguments
        ]
    if arguments and all(given and not _may_be_handed_empty(repo, given, call, depth) for call, given in arguments):
        return None
    return how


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


def _may_be_handed_empty(repo: Repo, given: Node, call: ir.Call, depth: int) -> bool:
    is_written_empty = isinstance(given, ir.List) and not given.items
    return is_written_empty or possibly_empty(repo, given, call, depth=depth + 1) is not None


def _rules_out_empty(repo: Repo, test: Node, holds: bool, spellings: set[str]) -> bool:
    """A test that mentions the list and cannot be worked out is taken for a guard."""
    if isinstance(test, ir.Op) and test.operator in ("and", "or"):
        return all(_rules_out_empty(repo, operand, holds, spellings) for operand in test.operands)
    if isinstance(test, ir.Op) and test.operator == "not":
        return _rules_out_empty(repo, test.operands[0], not holds, spellings)
    if isinstance(test, ir.Call) and any(name.startswith(f"{dotted(test.receiver)}.") for name in spellings):
        return True  # The list's owner was asked something, as in `self.is_full()`.
    if not any(
        dotted(node) in spellings for node in test.find(ir.Node) if isinstance(node, ir.Name | ir.Member | ir.Index)
    ):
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
