"""Two arguments of a call or a queued job that are each named like the other's parameter."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.processes.tasks import enqueue_of, task_arguments, task_of
from bughunt.core.naming import words
from bughunt.facts.contracts.targets import likely_target
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, symbol_of

_MOST_ARGUMENTS = 30
_REVERSING = frozenset(
    {"rev", "reverse", "reversed", "inverse", "invert", "swap", "flip", "undo", "desc", "backward"}
    | {"down", "downgrade", "backwards", "negate"}
)
_RELATIVE = frozenset(
    {"source", "src", "target", "dest", "dst", "from", "to", "old", "new", "prev", "previous", "next", "current"}
    | {"start", "end", "before", "after", "min", "max", "parent", "child", "other", "base", "head", "local", "remote"}
    | {"width", "height", "row", "rows", "col", "cols", "key", "value", "sender", "actual", "expected", "input", "in"}
)


class Swap(NamedTuple):
    """`param` is given `argument`, where `other` belongs. `is_cosmetic`: both only go into an error's text."""

    callee: ir.Function
    param: ir.Param
    argument: ir.Node
    other: ir.Node
    is_cosmetic: bool = False

    @property
    def may_be_meant(self) -> bool:
        """Two values of one kind, such as `source_id` and `target_id`, can be turned round on purpose."""
        first, second = (set(words(each.text.removeprefix("input."))) for each in (self.argument, self.other))
        return bool((first & second) - {"self", "this"} or (first | second) & _RELATIVE)


def swap_in(repo: Repo, call: ir.Call) -> Swap | None:
    job = enqueue_of(repo, call)
    if sum(len(_name(argument)) > 1 for argument in (job.args if job else call.args)) < 2:
        return None
    callee = (
        task_of(repo, job) if job else callee_of(repo, call) or (call.is_python and likely_target(repo, call.callee))
    )
    if not isinstance(callee, ir.Function) or (callee.module is call.module and callee.contains(call)):
        return None
    if callee.is_python and callee.owner and not callee.body.statements:
        return None  # A hook that only passes: the override that runs may name its parameters otherwise.
    bound = task_arguments(repo, job, callee) if job else arguments_by_param(call, callee)
    if _is_mirror(call, callee) or _only_forwards(call) or not _REVERSING.isdisjoint(words(symbol_of(call))):
        return None
    for param, argument, other in _crossed(bound):
        expected, actual = _name(other), _name(argument)
        if _is_symmetric(param.name, argument.text):
            continue
        twins = [
            each for each in call.module.find(ir.Call, deep=True) if each.name == call.name and _is_beside(each, call)
        ]
        if any([_name(a) for a in each.args if _name(a) in (expected, actual)] == [expected, actual] for each in twins):
            return None
        if isinstance(argument, ir.Member) and isinstance(other, ir.Member) and _are_of_two_objects(argument, other):
            return None
        if all(_only_words_an_error(each) for each, given in bound.items() if given in (argument, other)):
            return Swap(callee, param, argument, other, is_cosmetic=True)
        return Swap(callee, param, argument, other)
    return None


def _crossed(bound: dict[ir.Param, ir.Node]) -> Iterator[tuple[ir.Param, ir.Node, ir.Node]]:
    """A parameter, its argument, and the one that belongs there. `filename` counts as named like `name`."""
    strays = [(p, a) for p, a in bound.items() if not isinstance(a.parent, ir.Field) and _plain(p.name) not in _name(a)]
    for param, argument in strays[:_MOST_ARGUMENTS]:
        for other_param, other in strays[:_MOST_ARGUMENTS]:
            if _is_named_like(argument, other_param) and _is_named_like(other, param):
                yield param, argument, other


def _is_named_like(argument: ir.Node, param: ir.Param) -> bool:
    given, wanted = _name(argument), _plain(param.name)
    return bool(wanted) and (given == wanted or (len(wanted) > 3 and given.endswith(wanted)))


def _are_of_two_objects(first: ir.Member, second: ir.Member) -> bool:
    """As the gap between two events runs from `earlier.end` to `later.start`."""
    return dotted(first.base) != dotted(second.base) and first.name not in ("id", "pk")


def _is_beside(other: ir.Call, call: ir.Call) -> bool:
    """In the same function, or in a one-line callback next to the call's own."""
    scope = call.scope
    return other is not call and (scope.scope if getattr(scope, "is_expression", False) else scope).contains(other)


def _plain(name: str) -> str:
    return "".join(words(name))


def _name(argument: ir.Node) -> str:
    if isinstance(argument, ir.Member):
        return _plain(
            dotted(argument.base).rpartition(".")[2] * (argument.name in ("id", "pk"))
            + " "
            + argument.name.replace("pk", "id")
        )
    return _plain(argument.id) if isinstance(argument, ir.Name) else ""


def _is_symmetric(first: str, second: str) -> bool:
    difference = set(words(first)) ^ set(words(second))
    return all(len(word) == 1 or word in ("left", "right", "lhs", "rhs", "first", "second") for word in difference)


def _is_mirror(call: ir.Call, callee: ir.Function) -> bool:
    """A function whose whole body is its twin's call with two values exchanged, as `removed` is to `added`."""
    wrapper = call.function
    if wrapper is None or [each for each in wrapper.body.statements if not isinstance(each, ir.Literal)] != [
        call.parent
    ]:
        return False
    is_twin = wrapper.module is callee.module and bool(set(words(wrapper.name)) & set(words(callee.name)))
    return is_twin and [param.name for param in wrapper.params] == [param.name for param in callee.params]


def _only_forwards(call: ir.Call) -> bool:
    """`(a, b) => f(a, b)` as a callback is `f` itself: its caller sets the order, whatever the names say."""
    wrapper = call.function
    if wrapper is None or not isinstance(wrapper.parent, ir.Call) or wrapper.body.statements != [call.statement]:
        return False
    return [param.name for param in wrapper.params] == [argument.text for argument in call.args]


def _only_words_an_error(param: ir.Param) -> bool:
    owner, variable = param.function.owner if param.function else None, variable_of(param.target)
    if owner is None or not owner.name.endswith(("Error", "Exception")) or variable is None or not variable.uses:
        return False
    holders = (use.parent for use in variable.uses)
    return all(isinstance(h, ir.Template) or (isinstance(h, ir.Call) and h.name == "format") for h in holders)
