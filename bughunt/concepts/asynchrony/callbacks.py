"""Callbacks that run after the call that registers them has returned.

The role "registers" of the topic "asynchrony" marks such a call. `when` says when the callback runs, and `catches`
that the library keeps the callback's error from ending the process. `takes_coroutine` says that it is given a call and
not a function, and `refuses_with` names the error that the registration itself can raise. `plain_events` are those of
Node's own emitters; an `on` for any other may belong to a library that awaits its listeners.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.asynchrony.pending import TOPIC
from bughunt.concepts.routes.route import unseen_handler
from bughunt.resolve.calls import callee_of, model_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import resolve
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of

LISTENS = frozenset({"on", "once", "addListener", "addEventListener"})
_ERROR_NAMES = frozenset({"err", "error", "_err"})
_OTHER_ERROR_TAKERS = frozenset({"catch", "then", "on", "once", "use", "map", "forEach", "filter", "some", "find"})


class Registration(NamedTuple):
    call: ir.Call
    callback: ir.Function
    when: str
    catches: bool
    refuses_with: str = ""
    may_be_awaited: bool = False

    @property
    def is_listener(self) -> bool:
        return self.call.name in LISTENS

    @property
    def is_waited_on(self) -> bool:
        """Whether a client or a caller is left hanging when the callback fails."""
        names = {param.name for param in self.callback.params}
        return takes_error_first(self.callback) or not names.isdisjoint(
            ("callback", "ack", "cb", "res", "ws", "resolve")
        )


def takes_error_first(function: ir.Function) -> bool:
    """Whether it is a Node-style completion callback, `(err, result) => …`, written as a call's last argument."""
    call = function.parent
    is_last = isinstance(call, ir.Call) and call.args[-1:] == [function] and call.name not in _OTHER_ERROR_TAKERS
    return is_last and any(param.name in _ERROR_NAMES for param in function.params[:1])


@found_at(ir.Call)
def registrations(repo: Repo, call: ir.Call) -> Iterator[Registration]:
    if not (call.args or call.keywords):
        return
    model = model_of(repo, call, TOPIC)
    if model and model.role == "registers":
        event = string_of(call.argument(0))
        when = str(model.get("when")).replace("the event", f"`{event}`" if event else "the event")
        is_ending = (event or "").startswith("SIG")  # The process is on its way out anyway.
        catches, refusal = model.get("catches", False) or is_ending, model.get("refuses_with", "")
        may_be_awaited = event not in model.get("plain_events", [event])
        for argument in (*call.args, *(field.value for field in call.keywords)):
            is_named = isinstance(argument, ir.Name | ir.Member)
            callback = resolve(repo, argument) if is_named else argument
            if model.get("takes_coroutine") and isinstance(argument, ir.Call):
                callback = callee_of(repo, argument) or unseen_handler(argument, argument.name)
            if isinstance(callback, ir.Function):
                yield Registration(call, callback, when, catches, refusal, may_be_awaited)
    elif call.is_new and call.name == "Promise":
        if isinstance(executor := call.args[0], ir.Function) and executor.is_async:
            yield Registration(call, executor, "the executor runs", False)
    elif isinstance(call.parent, ir.Block) and not call.is_python:
        last = call.args[-1]
        if isinstance(last, ir.Function) and len(last.params) > 1 and takes_error_first(last):
            yield Registration(call, last, f"`{call.name}` calls back", False)
