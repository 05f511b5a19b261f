"""Async work started once per item of a collection, whose promises or coroutines go astray."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.asynchrony.pending import TOPIC, is_async, is_pending
from bughunt.concepts.asynchrony.sinks import has_items_worked_on, is_serialised
from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.failures.stakes import is_best_effort
from bughunt.concepts.failures.throwing import failing_step
from bughunt.concepts.iterations import iterations
from bughunt.resolve.calls import model_of
from bughunt.resolve.constants import items_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import dotted, next_call

_TESTS = frozenset({"filter", "find", "some", "every"})


class Batch(NamedTuple):
    """`fate` is "dropped", "awaited" (as a plain list), "nested" (in the list waited for), "used", "tested" or
    "unlisted" (given one by one, in place of a list)."""

    node: Node
    verb: str
    collection: Node
    callback: ir.Function | None
    fate: str


def batches(repo: Repo, module: ir.Module) -> Iterator[Batch]:
    for each in module.find(ir.Comprehension, deep=True):
        if (fate := _fate(repo, each)) and each.loop.source and is_pending(repo, each.element):
            yield Batch(each, "for", each.loop.source, None, fate)
    for inner in module.find(ir.List, deep=True):
        is_held = isinstance(inner.parent, ir.Call if inner.is_python else ir.List) and inner.items
        if is_held and _fate(repo, inner) == "nested" and is_pending(repo, inner.items[0]):
            yield Batch(inner, "", inner, None, "nested")
    for wait in module.find(ir.Call, deep=True) if module.holds(b"Promise.all") else ():
        if len(wait.args) > 1 and dotted(wait.callee) in ("Promise.all", "Promise.allSettled"):
            yield Batch(wait, wait.name, wait.args[0], None, "unlisted")
    for iteration in iterations(repo, module):
        call = iteration.node
        if not isinstance(call, ir.Call) or not (call.is_python or call.receiver is iteration.collection):
            continue
        if call.name in _TESTS or call.name == "forEach":
            fate = "tested" if call.name in _TESTS else "dropped"
            is_own_method = isinstance(call.parent, ir.Await) and fate == "tested"
            if is_own_method or (
                fate == "dropped" and runs_in_browser(repo, module) and not _is_written_async(iteration.body)
            ):
                continue
        elif call.name not in ("map", "flatMap") or not (fate := _fate(repo, call)):
            continue
        callback = resolve(repo, iteration.body)
        if isinstance(callback, ir.Function) and is_async(repo, callback) and (fate != "nested" or _waits(callback)):
            yield Batch(call, call.name, iteration.collection, callback, fate)


def _waits(callback: ir.Function) -> bool:
    """An async function with no `await` and no result has done all its work by the time it returns."""
    return bool(callback.find(ir.Await)) or any(each.value for each in callback.find(ir.Return))


def _is_written_async(callback: Node) -> bool:
    return isinstance(callback, ir.Function) and callback.is_async


def _fate(repo: Repo, promises: Node) -> str | None:
    parent = promises.parent
    if isinstance(parent, ir.Block):
        return "dropped"
    if isinstance(parent, ir.Await):
        return None if _is_combined(repo, parent) else "awaited"
    is_local = promises.function is not None and not isinstance(promises, ir.Name)
    if isinstance(parent, ir.Assign) and is_local and (variable := variable_of(parent.target)):
        fates = {_fate(repo, use) for use in variable.uses} or {"dropped"}
        if "used" in fates and len(variable.bindings) == 1 and not any(map(_is_refilled, variable.uses)):
            return "used"
        return fates.pop() if len(fates) == 1 and variable.scope is promises.scope else None
    if is_serialised(promises) or has_items_worked_on(promises):
        return "used"
    if (follower := next_call(promises)) and follower.name in ("filter", "join") and not promises.is_python:
        return "used" if follower.name == "join" or _filters_results(repo, follower) else None
    outer = promises if promises.is_python else parent if isinstance(parent, ir.List) else _map_returning(promises)
    return "nested" if outer and _is_combined(repo, outer) else None


def _is_refilled(use: Node) -> bool:
    """`items[i] = await items[i]` puts each result in the place of its promise."""
    return isinstance(use.parent, ir.Index) and isinstance(use.parent.parent, ir.Assign)


def _is_combined(repo: Repo, promises: Node) -> bool:
    model = model_of(repo, promises.parent, TOPIC) if isinstance(promises.parent, ir.Call) else None
    return model is not None and model.role == "combines"


def _filters_results(repo: Repo, call: ir.Call) -> bool:
    """A test that reads no field lets every promise through, to the `Promise.all` around it if there is one."""
    test = call.argument(0)
    return isinstance(test, ir.Function) and (bool(test.body.find(ir.Member)) or not _is_combined(repo, call))


def _map_returning(value: Node) -> Node | None:
    call = value.function.parent if value.function and isinstance(value.parent, ir.Return) else None
    return call if isinstance(call, ir.Call) and call.name == "map" else None


def is_relied_on(repo: Repo, batch: Batch) -> bool:
    """Whether dropping the work does harm: later steps count on it, or a server is left with its failures."""
    callback, function = batch.callback, batch.node.function
    if callback is None or callback.is_python:
        return True
    if _waits_only_in_empty_loops(repo, callback):
        return False
    if not runs_in_browser(repo, batch.node.module) and failing_step(repo, callback):
        return True
    waited = [each.value for each in callback.find(ir.Await)]
    if waited and all(isinstance(each, ir.Call) and is_best_effort(each) for each in waited):
        return False
    is_followed = bool(reach_after(batch.node, until=lambda step: False).steps)
    return _waits(callback) and is_followed and function is not None and function.is_async


def _waits_only_in_empty_loops(repo: Repo, callback: ir.Function) -> bool:
    loops = [each.enclosing(ir.Loop) for each in callback.find(ir.Await)]
    return bool(loops) and all(loop and items_of(repo, loop.source) == [] for loop in loops)
