"""Callbacks that run after the call that registers them has returned.

The role "registers" of the topic "asynchrony" marks such a call. `when` says when the callback runs, and `catches`
that the library keeps the callback's error from ending the process.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.asynchrony.pending import TOPIC
from bughunt.resolve.calls import model_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of

_ERROR_NAMES = frozenset({"err", "error", "_err"})
_OTHER_ERROR_TAKERS = frozenset({"catch", "then", "on", "once", "use", "map", "forEach", "filter", "some", "find"})


class Registration(NamedTuple):
    call: ir.Call
    callback: ir.Function
    when: str
    catches: bool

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


@memoised
def registrations(repo: Repo, module: ir.Module) -> list[Registration]:
    return [
        each for call in module.find(ir.Call, deep=True) if call.args or call.keywords for each in _made(repo, call)
    ]


def _made(repo: Repo, call: ir.Call) -> Iterator[Registration]:
    model = model_of(repo, call, TOPIC)
    if model and model.role == "registers":
        event = string_of(call.argument(0))
        when = str(model.get("when")).replace("the event", f"`{event}`" if event else "the event")
        is_ending = (event or "").startswith("SIG")  # The process is on its way out anyway.
        for argument in (*call.args, *(field.value for field in call.keywords)):
            is_named = isinstance(argument, ir.Name | ir.Member)
            if isinstance(callback := resolve(repo, argument) if is_named else argument, ir.Function):
                yield Registration(call, callback, when, model.get("catches", False) or is_ending)
    elif call.is_new and call.name == "Promise":
        if isinstance(executor := call.args[0], ir.Function) and executor.is_async:
            yield Registration(call, executor, "the executor runs", False)
    elif isinstance(call.parent, ir.Block) and not call.is_python:
        last = call.args[-1]
        if isinstance(last, ir.Function) and len(last.params) > 1 and takes_error_first(last):
            yield Registration(call, last, f"`{call.name}` calls back", False)
