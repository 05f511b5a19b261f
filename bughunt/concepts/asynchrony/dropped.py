"""Promises and coroutines that nothing holds on to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.asynchrony.callbacks import takes_error_first
from bughunt.concepts.asynchrony.pending import CALLBACK_NAMES, PROMISE_METHODS, TOPIC, is_known_pending, is_pending
from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.failures.stakes import stake_of
from bughunt.concepts.queries.finder import query_of
from bughunt.resolve.calls import callee_of, model_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, root_of


class Dropped(NamedTuple):
    call: ir.Call
    never_runs: bool

    @property
    def is_pause(self) -> bool:
        return self.call.name in ("sleep", "delay")


def dropped_calls(repo: Repo, module: ir.Module) -> Iterator[Dropped]:
    """In front-end code, where events start work that nobody waits for, only those in a `try` that awaits nothing."""
    for call in module.find(ir.Call, deep=True):
        if not _is_dropped(call) or isinstance(call.callee, ir.Function):
            continue
        if not call.is_python and runs_in_browser(repo, module) and not _is_all_a_try_guards(call):
            continue
        model = model_of(repo, call, TOPIC)
        if is_pending(repo, call):
            if not call.is_python and _is_done_otherwise(repo, call):
                continue
            is_lazy = call.is_python or bool(model and model.get("is_lazy"))
            if not (call.is_python and model and model.role == "combines"):
                yield Dropped(call, is_lazy)
        elif call.is_python and _gives_deferred(repo, call):
            yield Dropped(call, never_runs=False)
        elif not call.is_python and _is_unsent_write(repo, call):
            yield Dropped(call, never_runs=True)


def _is_dropped(call: ir.Call) -> bool:
    parent = call.parent
    if isinstance(parent, ir.Op) and parent.operator == "void":
        guard = call.enclosing(ir.Try)
        return guard is not None and bool(guard.handlers) and guard.body.contains(call)
    if isinstance(parent, ir.Assign) and parent.value is call and call.function and dotted(parent.target) != "_":
        variable = variable_of(parent.target)
        return variable is not None and variable.scope is call.scope and not variable.uses
    return isinstance(parent, ir.Block)


def _is_done_otherwise(repo: Repo, call: ir.Call) -> bool:
    """Whether the call reports through a callback, or may not be async at all and changes no data."""
    last = call.args[-1] if call.args and call.name not in PROMISE_METHODS else None
    if dotted(last) in CALLBACK_NAMES or (isinstance(last, ir.Function) and takes_error_first(last)):
        return True
    return not is_known_pending(repo, call) and not ((stake := stake_of(repo, call)) and stake.kind == "write")


def _gives_deferred(repo: Repo, call: ir.Call) -> bool:
    """Twisted's `inlineCallbacks` starts at once, like a promise. Only a coroutine is expected to wait for it."""
    callee = callee_of(repo, call) if call.function and call.function.is_async else None
    return callee is not None and any(dotted(each).endswith("inlineCallbacks") for each in callee.decorators)


def _is_all_a_try_guards(call: Node) -> bool:
    if not isinstance(call.parent, ir.Block):
        return False
    guard = call.enclosing(ir.Try)
    return guard is not None and bool(guard.handlers) and guard.body.contains(call) and not guard.body.find(ir.Await)


def _is_unsent_write(repo: Repo, call: ir.Call) -> bool:
    """A query builder's write, which is sent only when it is awaited."""
    query = query_of(repo, call) if isinstance(call.receiver, ir.Call) else None
    if query is None or not query.is_write or query.library not in ("drizzle", "knex"):
        return False
    return (
        call.name not in ("run", "execute", "then", "all", "get") and query.steps[0].call.start == root_of(call).start
    )
