"""Functions that give no result where one is needed.

A model of the topic "errors" lists in `hooks` the methods whose result a framework uses: for the classes that descend
from one of the `bases`, the `methods` by name, where `*` stands for a field.
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from bughunt.concepts.asynchrony.sinks import holder_of, is_tested, uses_reached
from bughunt.concepts.failures.throwing import always_throws
from bughunt.concepts.failures.unset import is_dereferenced
from bughunt.resolve.calls import libraries
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import External, lineage, resolve
from bughunt.resolve.variables import reaching
from bughunt.snapshots.kinds import suffix_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import dotted, is_discarded, is_null, quoted, user_of

_NEEDS_ANSWERS = frozenset({"filter", "find", "findIndex", "some", "every", "reduce"})
_COMPUTING = frozenset({"+", "-", "*", "/", "==", "!=", "<", ">", "<=", ">=", "not"})
_FILES_COMPARED = 20
_VALUES = (ir.Record, ir.List, ir.Template)


class Gap(NamedTuple):
    """At `node`, `function` fails to return. `effect` says who is left with nothing."""

    node: Node
    function: ir.Function
    effect: str


def is_a_placeholder(function: ir.Function) -> bool:
    """A body of a docstring, `pass` or `raise`, which something else is meant to fill in."""
    steps = [each for each in function.body.statements if not isinstance(each, ir.Literal | ir.Opaque)]
    return all(isinstance(each, ir.Raise) or (isinstance(each, ir.Return) and not each.value) for each in steps)


def result_gaps(repo: Repo, function: ir.Function) -> Iterator[Gap]:
    """Those of the function itself, and of the functions whose results it uses."""
    is_getter = "get" in function.modifiers or any(dotted(each).endswith("property") for each in function.decorators)
    if is_getter or function.find(ir.Return):
        dropped = (block.statements[-1] for block in function.find(ir.Block) if block.statements)
        if value := next((each for each in dropped if _is_a_dropped_value(each)), None):
            yield Gap(value, function, f"{quoted(value)} is dropped, and never reaches the caller")
            return
    if _returns_nothing(function):
        reader = _property_reader(function) if is_getter else _framework_caller(repo, function)
        if reader and not always_throws(repo, function.body.statements[-1]):
            yield Gap(function.body.statements[-1], function, f"{reader} gets nothing")
    if suffix_of(function.module.path) in ("py", "js", "mjs", "cjs"):
        yield from filter(None, (_gap_behind(repo, call) for call in function.find(ir.Call)))


def _is_a_dropped_value(step: Node) -> bool:
    """A string is a comment unless it is all of a branch, and `None` may stand for `pass`."""
    block = step.parent
    if isinstance(step, ir.Literal):
        is_branch = isinstance(block, ir.Block) and isinstance(block.parent, ir.If) and len(block.statements) == 1
        return _is_a_lost_flag(step) or (is_branch and isinstance(step.value, str) and step.value.isidentifier())
    is_value = isinstance(step, _VALUES) or (isinstance(step, ir.Op) and step.operator in _COMPUTING)
    return is_value and not (step.find(ir.Call) or step.enclosing(ir.Try) or step.enclosing(ir.Comprehension))


def _is_a_lost_flag(flag: ir.Literal) -> bool:
    """Where the function ends anyway, its callers take the None for the False that was meant."""
    return flag.value is True or (flag.value is False and bool(reach_after(flag, until=lambda step: False).steps))


def _returns_nothing(function: ir.Function) -> bool:
    if function.find(ir.Return) or function.is_generator or is_a_placeholder(function):
        return False
    return not always_exits(function.body) and not function.module.problem


def _property_reader(getter: ir.Function) -> str | None:
    """None for a property that is read for its effect, or is meant to raise."""
    has_effect = getter.find(ir.Try) or any(isinstance(each.target, ir.Member) for each in getter.find(ir.Assign))
    return None if has_effect or "NotImplemented" in getter.text else "whoever reads the property"


def _framework_caller(repo: Repo, function: ir.Function) -> str | None:
    call, owner = function.parent, function.owner
    if isinstance(call, ir.Call) and call.name in _NEEDS_ANSWERS and call.args[:1] == [function]:
        is_listed = call.name != "find" or not isinstance(call.parent, ir.Await | ir.Return)
        return f"`{call.name}`" if is_listed and call.receiver and not is_discarded(call) else None
    if owner is None or not owner.bases or function.decorators:
        return None
    for library in libraries(repo, "errors"):
        for hook in library.data.get("hooks", ()):
            if any(fnmatchcase(function.name, each) for each in hook["methods"]):
                bases = (each.name for each in lineage(repo, owner) if isinstance(each, External))
                is_hook = any(fnmatchcase(base, each) for base in bases for each in hook["bases"])
                if is_hook and (function.name in hook["methods"] or _is_stored_field(function, owner)):
                    return str(hook["caller"])
    return None


def _is_stored_field(function: ir.Function, owner: ir.Class) -> bool:
    """`clean_email` matters if `Meta` lists `email`, which is then saved. Otherwise nothing may read its result."""
    listed = (each.value for meta in owner.body.find(ir.Class) for each in meta.find(ir.Literal))
    return function.name.partition("_")[2] in listed


def _gap_behind(repo: Repo, call: ir.Call) -> Gap | None:
    """A call whose result is tested or read, of a function that returns on no path."""
    value, user = user_of(call)
    if isinstance(user, ir.Block | ir.Return) or call.is_new or (use := _needing_use(value)) is None:
        return None
    callee = resolve(repo, call.callee)
    if not isinstance(callee, ir.Function) or callee.decorators or callee.is_async != (value is not call):
        return None
    if not _returns_nothing(callee) or always_throws(repo, call) or _may_be_overridden(repo, callee):
        return None
    if not is_dereferenced(use) and callee.find(ir.Raise) and _only_raises(use.statement):
        return None  # The callee refuses by itself, so the caller's refusal is merely spare.
    return Gap(call, callee, f"{quoted(use.parent or use)} fails" if is_dereferenced(use) else "its test always fails")


def _only_raises(branch: Node) -> bool:
    """`if check(name): raise …`. Under `not`, the test would refuse everything."""
    if not isinstance(branch, ir.If) or not isinstance(branch.test, ir.Call | ir.Await):
        return False
    return [type(each) for each in branch.then.statements] == [ir.Raise]


def _needing_use(value: Node) -> Node | None:
    is_asked = is_tested(value) and not isinstance(value.statement, ir.Op | ir.Return)
    if is_dereferenced(value) or (is_asked and not _is_expected_to_be_nothing(value)):
        return value
    target = holder_of(value)
    uses = [use for use in uses_reached(target) if len(reaching(use)) == 1] if target else []
    return uses[0] if uses and is_dereferenced(uses[0]) and not _is_guarded(uses[0]) else None


def _is_expected_to_be_nothing(value: Node) -> bool:
    """`if check(row) is None` in a comprehension is a way to call, for each row, a function that raises."""
    test = value.parent
    is_compared = isinstance(test, ir.Op) and test.operator == "==" and is_null(test.operands[-1])
    return is_compared and value.enclosing(ir.Comprehension) is not None


def _is_guarded(use: ir.Name) -> bool:
    return any(use.id in each.test.text for each in conditions_at(use))


def _may_be_overridden(repo: Repo, function: ir.Function) -> bool:
    if function.owner is None and not isinstance(function.parent, ir.Field | ir.Assign):
        return False
    paths = repo.mentioning(function.name, function.module.language)
    modules = filter(None, map(repo.module, paths[:_FILES_COMPARED]))
    others = (each for module in modules for each in module.find(ir.Function, deep=True) if each is not function)
    return len(paths) > _FILES_COMPARED or any(each.name == function.name for each in others)
