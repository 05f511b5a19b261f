"""Python calls of the project's own functions and classes, made at once or by a thread, pool or callback."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from bughunt.concepts.processes.tasks import is_bound_task
from bughunt.facts.contracts import TOPIC
from bughunt.facts.contracts.classes import comes_first, is_closed, is_listed
from bughunt.facts.contracts.decorators import keeps_parameters
from bughunt.facts.contracts.signatures import Arguments, Misfit, Slot, arguments_in, misfit_of, slots_of
from bughunt.facts.contracts.targets import Target, holds_for_all, likely_target
from bughunt.resolve.calls import model_of
from bughunt.resolve.constants import items_of, options_of
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import member_of, own_classes, resolve
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted


class FailedCall(NamedTuple):
    callee: Target
    slots: list[Slot]
    misfit: Misfit


def failure_of(repo: Repo, call: ir.Call) -> FailedCall | None:
    for use, given in _invocations(repo, call):
        likely = likely_target(repo, use)
        failure = _failure(repo, use, given, likely) if likely else None
        if failure and holds_for_all(repo, use, partial(_failure, repo, use, given)):
            return failure
    return None


def _failure(repo: Repo, use: Node, given: Arguments, callee: Target) -> FailedCall | None:
    if isinstance(callee, ir.Class):
        slots = _constructor_slots(repo, callee)
    else:
        slots = _slots(repo, callee, isinstance(use, ir.Member) and not isinstance(resolve(repo, use.base), ir.Class))
    misfit = None if slots is None else misfit_of(given, slots)
    if slots is None or misfit is None or callee.name == "__new__":
        return None
    unknown = "" if any(slot.name == misfit.name for slot in slots) else misfit.name
    is_kept = isinstance(callee, ir.Class) or keeps_parameters(repo, callee, unknown)
    return FailedCall(callee, slots, misfit) if is_kept else None


def _invocations(repo: Repo, call: ir.Call) -> Iterator[tuple[Node, Arguments]]:
    is_wrapped = isinstance(call.callee, ir.Call) and is_listed(repo, call.callee, "keep_parameters")
    wrapped = call.callee.argument(0) if is_wrapped and isinstance(call.callee, ir.Call) else None
    yield wrapped or call.callee, arguments_in(call.args, call.keywords)
    model = model_of(repo, call, TOPIC)
    if model and model.role == "forward" and (target := call.argument(at := model.get("at", 0))):
        keywords = [each for each in call.keywords if each.key not in model.get("own_options", ())]
        given = arguments_in(call.args[at + 1 :], keywords)
        yield target, given._replace(is_complete=False, never=()) if model.get("is_partial") else given
    elif model and model.role == "forward_packed" and (target := call.argument(None, "target")):
        listed, named = call.argument(None, "args"), options_of(repo, call.argument(None, "kwargs"))
        args = items_of(repo, listed) if listed else []
        is_complete = args is not None and named.is_complete and all(each.key for each in call.keywords)
        yield target, Arguments(args or [], list(named.values), is_complete)


def _slots(repo: Repo, callee: ir.Function, is_on_object: bool) -> list[Slot]:
    """What the caller fills."""
    marks = {dotted(each) for each in callee.decorators}
    is_bound = "staticmethod" not in marks and (is_on_object or "classmethod" in marks)
    slots = slots_of(callee.params)
    is_filled = (callee.owner and is_bound) or is_bound_task(repo, callee)
    return slots[1:] if is_filled and slots and slots[0].kind == "positional" else slots


@memoised
def _constructor_slots(repo: Repo, definition: ir.Class) -> list[Slot] | None:
    classes = own_classes(repo, definition)
    for each in classes:
        if _has_field_constructor(repo, each) and "__init__" not in declared_members(each):
            return _field_slots(repo, classes[classes.index(each) :])
        if "__init__" in declared_members(each):
            method = member_of(repo, each, "__init__")
            is_known = isinstance(method, ir.Function) and keeps_parameters(repo, method)
            is_first = is_known and not each.decorators and comes_first(repo, each, definition)
            return _slots(repo, method, is_on_object=True) if is_first and isinstance(method, ir.Function) else None
    return None


def _has_field_constructor(repo: Repo, definition: ir.Class) -> bool:
    return any(is_listed(repo, each, "construct_from_fields") for each in (*definition.decorators, *definition.bases))


def _field_slots(repo: Repo, classes: list[ir.Class]) -> list[Slot] | None:
    """Keyword-only fields and those left out of the constructor are not told apart, so such classes are unknown."""
    if not is_closed(repo, classes[0]):
        return None
    slots = {}
    for each in reversed([each for each in classes if _has_field_constructor(repo, each)]):
        if any(word in part.text for part in (each, *each.decorators) for word in ("kw_only", "KW_ONLY", "init=")):
            return None
        for field in each.body.statements:
            if isinstance(field, ir.Assign) and field.annotation and "ClassVar" not in field.annotation.text:
                name = field.target.text
                is_inherited = any(name in declared_members(other) for other in classes if other is not each)
                slots[name] = Slot(name, "positional", field.value is None and not is_inherited)
    return list(slots.values())
