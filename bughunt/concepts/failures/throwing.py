"""Function summaries about failure: always throws, can reject."""

from __future__ import annotations

from bughunt.concepts.asynchrony.callbacks import LISTENS
from bughunt.concepts.asynchrony.pending import TOPIC, async_callee, is_pending
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.naming import words
from bughunt.resolve.calls import callee_of, model_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, origin_of, resolve
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, ends_process
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import catches_everything
from bughunt.syntax.shapes import dotted, unawaited

_ENDING_WORDS = frozenset({"abort", "raise", "reraise", "throw", "exit", "quit", "die", "fail", "fatal", "never"})
_THROWING_WORDS = frozenset({"parse", "sync", "verify", "validate", "assert", "decode", "url"})
_CLOSES = ("close", "end", "release", "disconnect", "$disconnect", "destroy", "quit")
_PAUSES = frozenset({"sleep", "delay", "wait", "backoff", "pause", "timeout", "tick"})


def guarding_try(node: Node) -> ir.Try | None:
    """The nearest `try` of the same function whose handlers see what the node throws."""
    guard = node.enclosing(ir.Try)
    while guard and not (guard.handlers and guard.body.contains(node)):
        guard = guard.enclosing(ir.Try)
    return guard


def is_contained(node: Node) -> bool:
    """Whether a handler of the same function takes whatever the node throws, and need not throw it on."""
    guard = guarding_try(node)
    if guard is None:
        return False
    keeps = any(catches_everything(each) and not _always_rethrows(each) for each in guard.handlers)
    return keeps or is_contained(guard)


def _always_rethrows(handler: ir.Catch) -> bool:
    return any(isinstance(statement, ir.Raise) for statement in handler.body.statements)


def always_throws(repo: Repo, statement: Node, depth: int = CALL_DEPTH) -> bool:
    """Whether the statement is `assert False` or a call that never returns. An unseen callee is judged by its name."""
    call = unawaited(statement)
    if isinstance(call, ir.Op) and call.operator == "assert":
        return any(isinstance(claim, ir.Literal) and not claim.value for claim in call.operands[:1])
    if not isinstance(call, ir.Call):
        return False
    if "assert" in words(call.name) and any(isinstance(c, ir.Literal) and c.value is False for c in call.args[:1]):
        return True
    if call.is_python and call.name == "retry" and (call.argument(None, "exc") or call.argument(None, "countdown")):
        return True  # A Celery task's, which raises `Retry`.
    callee = callee_of(repo, call)
    if callee is None:
        is_usage_error = call.name == "error" and call.receiver is not None and "parser" in call.receiver.text
        is_refusal = call.name in ("error", "redirect") and origin_of(repo, call.callee).startswith("@sveltejs/kit")
        return ends_process(call) or is_usage_error or is_refusal or not _ENDING_WORDS.isdisjoint(words(call.name))
    return depth > 0 and _never_returns(repo, callee, depth - 1)


@memoised
def _never_returns(repo: Repo, function: ir.Function, depth: int) -> bool:
    if function.returns and function.returns.name.rpartition(".")[2] in ("NoReturn", "Never", "never"):
        return True
    if function.find(ir.Return) or not function.body.statements:
        return False
    return always_exits(function.body) or always_throws(repo, function.body.statements[-1], depth)


def can_reject(repo: Repo, promise: Node, depth: int = CALL_DEPTH) -> bool:
    """Whether a JavaScript promise has a way to fail. Work that is out of sight counts as one."""
    call = definition_of(repo, promise) if isinstance(promise, ir.Name) else promise
    if not isinstance(call, ir.Call):
        return False
    if call.name == "catch" or (call.name == "then" and len(call.args) > 1):
        return False
    if call.name == "finally" and any(
        ends_process(each) for last in call.args for each in last.find(ir.Call, deep=True)
    ):
        return False
    if call.name in ("then", "finally") and call.receiver:
        return can_reject(repo, call.receiver, depth)
    if call.is_new:
        executor = call.argument(0)
        return isinstance(executor, ir.Function) and len(executor.params) > 1
    if callee := async_callee(repo, call):
        return depth > 0 and failing_step(repo, callee, depth - 1) is not None
    model = model_of(repo, call, TOPIC)
    if model and model.role == "combines":
        listed = call.argument(0)
        return call.name != "allSettled" and _any_can_reject(repo, listed, depth)
    if model:
        return not model.get("never_rejects")
    return not (sounds_like_pause(call) or "settled" in words(call.name)) and callee_of(repo, call) is None


def sounds_like_pause(call: ir.Call) -> bool:
    said = words(dotted(call.callee))
    return not _PAUSES.isdisjoint(said) and "signal" not in said  # `AbortSignal.timeout` is a deadline.


def absorbs_failures(repo: Repo, block: ir.Block) -> bool:
    """Whether all that the block waits for catches its own errors, and nothing else in it is likely to throw."""
    waited = [each.value for each in block.find(ir.Await)]
    if not waited or block.find(ir.Raise):
        return False
    for call in block.find(ir.Call):
        is_plain = (call.receiver or call.is_new) and _THROWING_WORDS.isdisjoint(words(call.name))
        if call not in waited and not is_plain:
            return False
    callees = (async_callee(repo, each) if isinstance(each, ir.Call) else None for each in waited)
    return all(each and each.find(ir.Catch) and failing_step(repo, each) is None for each in callees)


def is_in_idle_handler(node: Node) -> bool:
    """In the `catch` of a `try` that only sets up listeners and functions, whose errors come after it has ended."""
    handler = node.enclosing(ir.Catch)
    if handler is None or not isinstance(handler.parent, ir.Try):
        return False
    body = handler.parent.body
    if any(body.find(kind) for kind in (ir.Await, ir.Raise)) or not body.find(ir.Function):
        return False
    return all(call.name in LISTENS for call in body.find(ir.Call))


def _any_can_reject(repo: Repo, listed: Node | None, depth: int) -> bool:
    if isinstance(listed, ir.List):
        return any(can_reject(repo, each, depth) for each in listed.items)
    callback = resolve(repo, listed.args[0]) if isinstance(listed, ir.Call) and listed.args else None
    return isinstance(callback, ir.Function) and depth > 0 and failing_step(repo, callback, depth - 1) is not None


def _waits_in(function: ir.Function) -> list[ir.Await | ir.Return]:
    waits: list[ir.Await | ir.Return] = [each for each in function.find(ir.Await) if not is_contained(each)]
    return waits + [each for each in function.find(ir.Return) if isinstance(each.value, ir.Call)]


@memoised
def failing_step(repo: Repo, function: ir.Function, depth: int = CALL_DEPTH) -> Node | None:
    """A `throw`, or a promise waited for, through which the function fails with none of its own handlers to stop it."""
    for thrown in function.find(ir.Raise):
        if not is_contained(thrown):
            return thrown
    for step in _waits_in(function):
        value = step.value
        if isinstance(step, ir.Return) and not (value and is_pending(repo, value)):
            continue
        if value and not (step.enclosing(ir.Catch) or _tidies_up(step)) and can_reject(repo, value, depth):
            return value
    return None


def _tidies_up(step: ir.Await | ir.Return) -> bool:
    """A `close` in a `finally`, which hardly ever fails."""
    attempt = step.enclosing(ir.Try)
    is_final = attempt is not None and attempt.final is not None and attempt.final.contains(step)
    return is_final and isinstance(step.value, ir.Call) and step.value.name in _CLOSES
