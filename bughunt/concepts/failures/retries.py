"""Code that tries the same thing again when it fails.

A model of the topic "retries" gives the role "retry" to a call that sets up retrying. `stop` is the option that bounds
it, and `is_bounded` says that it is bounded unless that option is null.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.failures.handlers import Handler, handlers, is_logging
from bughunt.concepts.failures.throwing import always_throws
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of, model_of
from bughunt.resolve.constants import call_options
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at, is_endless
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, unawaited

_PAUSES = frozenset({"sleep", "delay", "wait", "backoff", "pause", "timeout"})
_LASTING_FAILURE = Pattern(r"connect|timeout|http|request|url|network|unavailable|smtp|oserror|ioerror|api|ratelimit")
_ATTEMPTS = Pattern(r"attempt|retr|tries")


class Retry(NamedTuple):
    """`attempt` is the call that is repeated; None when a library does the repeating."""

    node: Node
    attempt: ir.Call | None
    is_bounded: bool
    pauses: bool


def retries(repo: Repo, module: ir.Module) -> Iterator[Retry]:
    for handler in handlers(repo, module):
        is_lasting = handler.is_broad or any(_LASTING_FAILURE.search(each.text) for each in handler.types)
        calls = [call for call in handler.guarded.find(ir.Call) if not is_logging(call)]
        if is_lasting and calls and isinstance(handler.node, ir.Catch):
            yield from _by_loop(repo, handler, calls[0]) or _by_recursion(repo, handler, calls[0])
    for call in module.find(ir.Call, deep=True) if b"retr" in module.source else ():
        if model := model_of(repo, call, "retries"):
            options, key = call_options(repo, call), str(model.get("stop"))
            is_open = is_null(options.values.get(key)) or (options.lacks(key) and not model.get("is_bounded"))
            yield Retry(call, None, not is_open, pauses=True)


def _by_loop(repo: Repo, handler: Handler, attempt: ir.Call) -> list[Retry]:
    whole, loop = handler.whole, handler.node.enclosing(ir.Loop)
    if loop is None or whole.parent is not loop.body or not isinstance(whole, ir.Try):
        return []
    exits = [*loop.body.find(ir.Return), *loop.body.find(ir.Raise), *_breaks(loop)]
    flags = [a for a in whole.body.find(ir.Assign) if loop.test and dotted(a.target) in loop.test.text.split()]
    on_success = [each for each in (*exits, *flags) if whole.body.contains(each) or _is_in(whole.otherwise, each)]
    if not any(isinstance(each, ir.Return | ir.Jump | ir.Assign) and _ends(whole, each) for each in on_success):
        return []  # A worker's or a poller's loop, which goes round on success too.
    if any(isinstance(step, ir.Return | ir.Raise) or step in exits for step in handler.statements):
        return []
    header = " ".join(part.text for part in (loop.target, loop.source, loop.test) if part)
    is_counted = bool(_ATTEMPTS.search(header)) or dotted(loop.source) == "range()"
    if not (is_counted or is_endless(loop) or flags):
        return []
    gives_up = len(exits) > len([each for each in on_success if each in exits]) or _may_give_up(repo, handler)
    is_tested = any(not whole.contains(each) for each in loop.body.find(ir.If)) or any(whole.body.find(ir.Raise))
    is_compound = isinstance(loop.test, ir.Op) and loop.test.operator != "not" and not is_null(loop.test.operands[-1])
    return [Retry(loop, attempt, is_counted or gives_up or is_tested or is_compound, _pauses(repo, loop))]


def _breaks(loop: ir.Loop) -> list[ir.Jump]:
    return [jump for jump in loop.body.find(ir.Jump) if jump.kind == "break"]


def _is_in(block: Node | None, node: Node) -> bool:
    return block is not None and block.contains(node)


def _ends(attempt: ir.Try, step: Node) -> bool:
    """Whether success leads to the step with no further condition."""
    holder = step.parent
    while holder is not None and isinstance(holder.parent, ir.With):
        holder = holder.parent.parent
    return holder in (attempt.body, attempt.otherwise)


def _may_give_up(repo: Repo, handler: Handler) -> bool:
    calls = [call for call in handler.node.find(ir.Call) if not is_logging(call) and not _is_pause(call)]
    return any(always_throws(repo, call) or ((f := callee_of(repo, call)) and f.find(ir.Raise)) for call in calls)


def _by_recursion(repo: Repo, handler: Handler, attempt: ir.Call) -> list[Retry]:
    function = handler.node.function
    for step in handler.statements if function else ():
        again = unawaited(step.value or step) if isinstance(step, ir.Return) else unawaited(step)
        if (
            isinstance(again, ir.Call)
            and function
            and again.name == function.name
            and callee_of(repo, again) is function
        ):
            is_changed = not all(
                isinstance(each, ir.Name) for each in (*again.args, *(f.value for f in again.keywords))
            )
            is_tested = any(function.contains(condition.test) for condition in conditions_at(again))
            is_bounded = is_tested or (is_changed and not _ATTEMPTS.search(again.text)) or _may_give_up(repo, handler)
            return [Retry(again, attempt, is_bounded, _pauses(repo, function.body))]
    return []


def _is_pause(call: ir.Call) -> bool:
    return not _PAUSES.isdisjoint(words(dotted(call.callee)))


def _pauses(repo: Repo, region: Node) -> bool:
    calls = region.find(ir.Call, deep=True)
    helpers = filter(None, (callee_of(repo, call) for call in calls if call.enclosing(ir.Catch)))
    return any(map(_is_pause, calls)) or any(
        _is_pause(c) for helper in helpers for c in helper.find(ir.Call, deep=True)
    )
