"""Containers that live on between calls, and the places that change them."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.handles import field_mentions
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.dataflow import inputs_of
from bughunt.resolve.mutation import GROWS, mutation_through, mutations_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import Variable, reaching, uses_reached_by, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, user_of

_CONTAINERS = frozenset({"list", "dict", "set", "defaultdict", "OrderedDict", "deque", "Map", "Set", "Array"})
_KEPT_ON_PURPOSE = Pattern(
    r"cache|memo|regist|singleton|instances|pool|listener|handler|subscriber|hooks|plugins|locks?$"
)
_FOLDS = (".join", ".reduce")
_TOTALS = frozenset({"total", "sum", "score", "points", "subtotal", "output", "feedback"})
_SETS_UP = frozenset({"register", "init", "setup", "configure", "install", "load", "subclass"})


def is_container(node: Node | None) -> bool:
    if isinstance(node, ir.List):
        return node.kind != "tuple"
    return isinstance(node, ir.Record) or (isinstance(node, ir.Call) and node.name in _CONTAINERS)


def is_kept_on_purpose(name: str) -> bool:
    return bool(_KEPT_ON_PURPOSE.search(name))


def sets_up(function: ir.Function) -> bool:
    return not _SETS_UP.isdisjoint(words(function.name)) and function.name != "__init__"


def carries_input(change: Node) -> bool:
    """Whether what is put in comes from the function's parameters."""
    if isinstance(change, ir.Assign):
        added = [change.value, *(index.key for index in change.target.find(ir.Index))]
    else:
        added = [*change.args, *change.keywords] if isinstance(change, ir.Call) else list(change.children())
    return any(_is_from_params(part) for part in added if part)


def is_decided_by_input(change: Node) -> bool:
    """Whether something is added only for certain arguments, as a validation error is."""
    branch = change.enclosing(ir.If)
    adds = (
        change.name in GROWS
        if isinstance(change, ir.Call)
        else isinstance(change, ir.Assign) and change.operator == "+="
    )
    return adds and branch is not None and _is_from_params(branch.test)


def _is_from_params(value: Node) -> bool:
    """Also from Flask's `request`, and from a field that keeps an argument of the constructor."""
    sites = [each.site for each in inputs_of(value)]
    params = (each for each in sites if isinstance(each, ir.Param) and each.name not in ("self", "cls"))
    if any(param.scope.contains(value) for param in params):
        return True
    is_requested = any(isinstance(each, ir.Import) and each.member == "request" for each in sites)
    return is_requested or any(map(_keeps_argument, value.find(ir.Member)))


def _keeps_argument(field: ir.Member) -> bool:
    stores = (each.parent for each in field_mentions(field) if each.function and each.function.name == "__init__")
    values = (each.value for each in stores if isinstance(each, ir.Assign) and isinstance(each.value, ir.Name))
    return any(isinstance(binding.site, ir.Param) for each in values for binding in reaching(each))


def changes_through(name: Node) -> Iterator[tuple[ir.Name, Node]]:
    """The mutations made through the variable that `name` binds, while it may still hold that value."""
    for use in uses_reached_by(name):
        if change := mutation_through(use):
            yield use, change


def changes_to_result(value: Node) -> Iterator[tuple[Node, Node]]:
    """The mutations of an expression's value, made on the spot or through the variable that takes it."""
    value, user = user_of(value)
    if isinstance(user, ir.Op) and user.operator in ("or", "??"):
        value, user = user, user.parent
    if change := mutation_through(value):
        yield value, change
    elif isinstance(user, ir.Assign) and user.value is value and user.operator == "=":
        yield from ((use, each) for use, each in changes_through(user.target) if len(reaching(use)) == 1)


def changes_to_argument(param: ir.Param) -> Iterator[Node]:
    """The mutations of a Python parameter's own value: directly, by `+=`, or through the one field that keeps it."""
    yield from (change for use, change in changes_through(param.target) if len(reaching(use)) == 1)
    variable = variable_of(param.target)
    if variable is None:
        return
    rebinding = variable.bindings[1].site if variable.bindings[1:] else None
    if isinstance(rebinding, ir.Assign) and rebinding.operator == "+=":
        yield rebinding
    for use in () if rebinding else variable.uses:
        fields = field_mentions(use.parent.target) if isinstance(use.parent, ir.Assign) else []
        if sum(isinstance(each.parent, ir.Assign) and each.parent.target is each for each in fields) == 1:
            yield from filter(None, map(mutation_through, fields))


@memoised
def module_containers(repo: Repo, module: ir.Module) -> list[Variable]:
    """Top-level variables that are given a container once."""
    assigns = (each for each in module.body.statements if isinstance(each, ir.Assign) and is_container(each.value))
    variables = (variable_of(assign.target) for assign in assigns)
    return [variable for variable in variables if variable and len(variable.bindings) == 1]


def module_totals(repo: Repo, module: ir.Module) -> Iterator[Variable]:
    """Top-level variables that start at zero or as empty text."""
    for assign in module.body.statements:
        is_empty = (
            isinstance(assign, ir.Assign) and isinstance(assign.value, ir.Literal) and assign.value.value in (0, "")
        )
        if is_empty and isinstance(assign, ir.Assign) and assign.declares != "const":
            yield from filter(None, [variable_of(assign.target)])


def leaking_changes(variable: Variable) -> list[Node]:
    """The changes that leave one call's data in a top-level variable, where the next call's result picks it up."""
    first = variable.own[0].site
    if not (isinstance(first, ir.Assign) and is_container(first.value)):
        return _additions_to_total(variable)
    changes = mutations_of(variable)
    fills = [each for each in changes if each.function and _is_answer_of(variable, each.function)]
    users = [] if changes else [use.parent for use in variable.uses if use.function]
    runs = [each for each in users if isinstance(each, ir.Call) and each.is_python and dotted(each.callee) == "exec"]
    candidates = [*_aliased_changes(variable), *runs, *(fills if all(map(_only_adds, changes)) else ())]
    return [each for each in candidates if carries_input(each) or is_decided_by_input(each)]


def _only_adds(change: Node) -> bool:
    if isinstance(change, ir.Assign):
        return not change.target.text.endswith((".length", "[:]"))
    return isinstance(change, ir.Call) and change.name in (*GROWS, "update")


def _aliased_changes(variable: Variable) -> Iterator[Node]:
    """`options = DEFAULTS` followed by a change to `options`, and `Object.assign(DEFAULTS, …)` used as a copy."""
    for use in variable.uses:
        for alias, change in changes_to_result(use) if use.function else ():
            is_assign_as_copy = isinstance(change, ir.Call) and dotted(change.callee) == "Object.assign"
            if alias is not use or (is_assign_as_copy and not isinstance(change.parent, ir.Block)):
                yield change


def _is_answer_of(variable: Variable, function: ir.Function) -> bool:
    """Whether the function hands back all of the value, or something made of all of it.

    One that other code reads too is a store, and a response that shows it is no leak.
    """
    is_private = all(function.contains(use) for use in variable.uses)
    uses = (use for use in variable.uses if use.scope is function and not mutation_through(use))
    answers = (
        use for use in uses if use.enclosing(ir.Return) or (is_private and use.statement.text.startswith("res."))
    )
    return any(not isinstance(use.parent, ir.Index | ir.Member) or use.parent.text.endswith(_FOLDS) for use in answers)


def _additions_to_total(variable: Variable) -> list[Node]:
    """One function alone adds its input up in the variable and returns it. A counter or an offset is not a total."""
    steps = [binding.site for binding in variable.bindings[1:]]
    function = steps[0].function if steps else None
    if function is None or not all(isinstance(step, ir.Assign) and step.operator == "+=" for step in steps):
        return []
    if not all(function.contains(each) for each in (*steps, *variable.uses)) or not _is_answer_of(variable, function):
        return []
    is_total = not _TOTALS.isdisjoint(words(variable.name))
    summed = (
        step for step in steps if (loop := step.enclosing(ir.Loop)) and loop.source and _is_from_params(loop.source)
    )
    return list(summed) or [step for step in steps if is_total and (carries_input(step) or is_decided_by_input(step))]
