"""Failures in a callback that come too late for the `try` around its registration."""

from __future__ import annotations

from bughunt.concepts.asynchrony.callbacks import Registration
from bughunt.concepts.failures.handlers import is_logging
from bughunt.concepts.failures.throwing import failing_step, guarding_try, is_contained
from bughunt.concepts.outside.calls import outside_call
from bughunt.concepts.queries.finder import query_of
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call

_PARSERS = frozenset({"JSON.parse", "json.loads"})
_STARTERS = frozenset({"start", "unref", "get_running_loop", "get_event_loop", "add", "append", "add_done_callback"})


def is_guarded_in_vain(registration: Registration) -> bool:
    """Whether the registration is all that a `try` around it can be meant for."""
    call = registration.call
    guard = guarding_try(call)
    if guard is None or guard.body.find(ir.Await):
        return False
    if all([dotted(each) for each in handler.types] == [registration.refuses_with] for handler in guard.handlers):
        return False
    if call.name == "submit" and not isinstance(call.parent, ir.Block):
        return False  # Whoever holds the future gets the error.
    others = (each for each in guard.body.find(ir.Call) if not call.contains(each) and each is not next_call(call))
    return all(is_logging(each) or each.name in _STARTERS or each.name == call.name for each in others)


def escaping_step(repo: Repo, registration: Registration) -> Node | None:
    """What can fail in the callback outside its own handlers. Setting a timer cannot fail, so there any call counts."""
    callback, is_timer = registration.callback, "timer" in registration.when
    if isinstance(coroutine := callback.parent, ir.Call) and coroutine.parent is registration.call:
        return coroutine  # Its code is out of sight.
    if step := failing_step(repo, callback):
        return step
    calls = (
        call
        for call in callback.find(ir.Call)
        if not (is_contained(call) or call.enclosing(ir.Catch) or is_logging(call))
    )
    return next((call for call in calls if _throws(repo, call) or (is_timer and call.receiver is None)), None)


def _throws(repo: Repo, call: ir.Call) -> bool:
    if dotted(call.callee) in _PARSERS or (call.is_python and (outside_call(repo, call) or query_of(repo, call))):
        return True
    callee = callee_of(repo, call)
    return callee is not None and not callee.is_async and isinstance(failing_step(repo, callee), ir.Raise)
