"""Whether a decorated function is still called with the parameters that it declares."""

from __future__ import annotations

from bughunt.concepts.processes.tasks import task_decorator
from bughunt.facts.contracts.classes import is_listed
from bughunt.resolve.mutation import mutations_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted


@memoised
def keeps_parameters(repo: Repo, function: ir.Function, keyword: str = "") -> bool:
    """With a `keyword`, it is enough that no decorator takes that one for itself."""
    task = task_decorator(repo, function)
    return all(
        is_listed(repo, each, "keep_parameters")
        or _hands_on(repo, each)
        or (each is task and _is_plain_task(repo, each))
        or (keyword and _hands_on_keyword(repo, each, keyword))
        for each in function.decorators
    )


def is_property(function: ir.Function) -> bool:
    return any(dotted(each).endswith("property") for each in function.decorators)


def _hands_on_keyword(repo: Repo, decorator: Node, keyword: str) -> bool:
    """The project's own decorator, which passes its `**kwargs` on and never speaks of this one."""
    applied = definition_of(repo, decorator.callee if isinstance(decorator, ir.Call) else decorator)
    if not isinstance(applied, ir.Function) or keyword in applied.text or keyword in decorator.text:
        return False
    gathered = [variable_of(each.target) for each in applied.find(ir.Param, deep=True) if each.kind == "keywords"]
    return bool(gathered) and all(
        each
        and len(each.bindings) == 1
        and not mutations_of(each)
        and any(type(u.parent) is ir.Spread for u in each.uses)
        for each in gathered
    )


def _is_plain_task(repo: Repo, decorator: Node) -> bool:
    """The project's own decorator or base class, or a context, can add and remove arguments."""
    applied, options = (decorator.callee, decorator.keywords) if isinstance(decorator, ir.Call) else (decorator, ())
    is_own = isinstance(resolve(repo, applied), ir.Function)
    return not is_own and not any(each.key in (None, "base", "context") for each in options)


def _hands_on(repo: Repo, decorator: Node) -> bool:
    """The project's own decorator, whose wrapper calls the function with just what it was given."""
    applied = definition_of(repo, decorator.callee if isinstance(decorator, ir.Call) else decorator)
    if isinstance(decorator, ir.Call) and isinstance(applied, ir.Function):
        results = [definition_of(repo, each.value) for each in applied.find(ir.Return) if each.value]
        applied = results[0] if len(results) == 1 else decorator
    if not isinstance(applied, ir.Function) or len(applied.params) != 1:
        return False
    wrapped = variable_of(applied.params[0].target)
    return wrapped is not None and len(wrapped.bindings) == 1 and all(map(_is_harmless, wrapped.uses))


def _is_harmless(use: ir.Name) -> bool:
    user = use.parent
    if not isinstance(user, ir.Call):
        return isinstance(user, ir.Member | ir.Return)
    if user.callee is not use:
        return user.name in ("wraps", "update_wrapper", "iscoroutinefunction")
    params = user.function.params if user.function else []
    given = [each.text.lstrip("*") for each in (*user.args, *user.keywords)]
    variables = [variable_of(each.target) for each in params]
    is_untouched = all(each and len(each.bindings) == 1 and not mutations_of(each) for each in variables)
    return is_untouched and given == [each.name for each in params] and not any(each.default for each in params)
