from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    arguments_by_param,
    callee_of,
    dotted,
    ir,
    place_of,
    quoted,
    rule,
    symbol_of,
    words,
)
from bughunt.api.processes import enqueue_of, task_arguments, task_of
from bughunt.api.queries import is_in_full_sight

_REVERSING = frozenset(
    {"rev", "reverse", "reversed", "inverse", "invert", "swap", "flip", "undo", "desc", "backward"}
    | {"down", "downgrade", "backwards", "negate"}
)
_RELATIVE = frozenset(
    {"source", "src", "target", "dest", "dst", "from", "to", "old", "new", "prev", "previous", "next", "current"}
    | {"start", "end", "before", "after", "min", "max", "parent", "child", "other", "base", "head", "local", "remote"}
    | {"width", "height", "row", "rows", "col", "cols", "key", "value", "sender", "actual", "expected", "input", "in"}
)


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Call, is_local=True)
def swapped_arguments(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """Two arguments are each named like the other's parameter.

    Why it breaks: both values often have one type, so nothing complains, and the callee acts on the wrong one.

    Fires on: a call or a queued job that passes `b, a` to the repository's own function of `(a, b)`. Two values of
    one kind, such as `source_id` and `target_id`, may be turned round on purpose, and are low in a grown project.

    Quiet on: fields of two different objects; a migration's way down; symmetric pairs such as `a` and `b` or `left` and
    `right`, a function that calls itself or its mirror image, and a call beside another that passes them straight.
    """
    job = enqueue_of(repo, call)
    names = {argument: _name(argument) for argument in (job.args if job else call.args)}
    if sum(len(name) > 1 for name in names.values()) < 2:
        return
    callee = task_of(repo, job) if job else callee_of(repo, call)
    if callee is None or (callee.module is call.module and callee.contains(call)):
        return
    bound = task_arguments(repo, job, callee) if job else arguments_by_param(call, callee)
    if _is_mirror(call, callee) or not _REVERSING.isdisjoint(words(symbol_of(call))):
        return
    given = {_plain(param.name): names.get(argument, "") for param, argument in bound.items()}
    for param, argument in bound.items():
        expected, actual = _plain(param.name), names.get(argument, "")
        if actual == expected or given.get(actual) != expected or _is_symmetric(param.name, argument.text):
            continue
        twins = [
            each for each in call.module.find(ir.Call, deep=True) if each.name == call.name and _is_beside(each, call)
        ]
        if any([_name(a) for a in each.args if _name(a) in (expected, actual)] == [expected, actual] for each in twins):
            return
        other = next(value for each, value in bound.items() if _plain(each.name) == actual)
        if isinstance(argument, ir.Member) and isinstance(other, ir.Member) and _are_of_two_objects(argument, other):
            return
        yield Finding(
            call,
            bug=f"{quoted(argument)} and {quoted(other)} are in each other's places in the call of `{callee.name}`",
            trigger=f"{place_of(call)} makes this call: `{callee.name}` gets {quoted(argument)} as its `{param.name}`",
            remedy=f"pass {quoted(other)} before {quoted(argument)}",
            subject=callee.name,
            related=[(param, "the parameters")],
            severity=Severity.LOW if _may_be_meant(argument, other) and not is_in_full_sight(repo, call) else None,
        )
        return


def _may_be_meant(first: ir.Node, second: ir.Node) -> bool:
    one, other = (set(words(each.text)) for each in (first, second))
    return bool((one & other) - {"self", "this"} or (one | other) & _RELATIVE)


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
