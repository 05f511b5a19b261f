"""The ways out of a function that skip a closing step, such as a release or a rollback."""

from __future__ import annotations

from collections.abc import Sequence

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.transactions.control import role_of
from bughunt.core.naming import words
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import dotted, is_null, quoted, unawaited, user_of

_HARMLESS = frozenset({"log", "logger", "logging", "print", "time", "cursor", "len", "str", "sleep", "close", "now"})
_IN_MEMORY = frozenset({"add", "append", "appendleft", "discard", "setdefault", "clear", "copy", "isinstance"})
_STARTS_TASK = frozenset({"create_task", "ensure_future"})
_REFUSALS = ("busy", "refused", "denied", "timeout", "unavailable", "failed")
_VERDICTS = ("status", "state", "outcome")
_GRANTS = ("acquired", "OK", True)


def exits_skipping(repo: Repo, opening: ir.Call, closings: Sequence[ir.Call], holder: Node | None) -> list[Node]:
    """Returns, raises and steps that can fail, and the function itself for its end.

    A path on which `holder` is empty, or on which `opening` was refused, has nothing to close.
    """
    if any(opening.contains(closing) for closing in closings):
        return []  # Its own callback closes it.
    chained = (call for call in opening.statement.find(ir.Call) if call.name == "finally" and call.contains(opening))
    if any(call.contains(closing) for call in chained for closing in closings):
        return []
    taker = user_of(opening)[1]
    if isinstance(taker, ir.Call) and isinstance(opening.statement, ir.Assign):
        taker = opening.statement  # A wrapper, such as one that turns a failure into a result.
    subjects = {dotted(holder), dotted(opening), dotted(taker.target if isinstance(taker, ir.Assign) else None)} - {"?"}
    steps = {_closing_step(closing, opening) for closing in closings}

    def is_closed(step: Node) -> bool:
        return any(step.contains(each) for each in steps) or _has_nothing(step, subjects)

    exits = reach_after(opening, until=is_closed, may_raise=lambda step: _can_fail(repo, step)).exits
    guard = opening.statement if isinstance(opening.statement, ir.If) else None
    if guard and not any(_has_nothing(each, subjects) for each in guard.then.statements):
        return [each for each in exits if guard.then.contains(each)]
    is_optional = any(not closing.contains(opening) and isinstance(closing.parent, ir.If) for closing in steps)
    return [each for each in exits if not (is_optional and each is opening.scope)]


def likeliest_exit(exits: Sequence[Node]) -> tuple[Node, bool]:
    """The exit to report, and whether it is planned: a return or raise that a test leads to."""
    written = [each for each in exits if isinstance(each, ir.Return | ir.Raise)]
    if planned := [each for each in written if each.enclosing(ir.If) and not each.enclosing(ir.Catch)]:
        return planned[0], True
    return (written or exits)[0], False


def _closing_step(closing: ir.Call, opening: ir.Call) -> Node:
    """The test of `if conn: conn.close()` stands for the close, as does the mention of a closing callback."""
    node: Node = closing
    while node.scope is not opening.scope and isinstance(node.scope, ir.Function):
        node = node.scope
    if isinstance(node, ir.Function) and isinstance(node.statement, ir.Function | ir.Assign):
        variable = variable_of(node.parent.target) if isinstance(node.parent, ir.Assign) else None
        names = (name for name in opening.scope.find(ir.Name, deep=True) if name.id == node.name)
        return next((name for name in (variable.uses if variable else names) if opening.end <= name.start), closing)
    branch = node.enclosing(ir.If)
    if branch and not branch.contains(opening) and not branch.otherwise and not branch.then.find(ir.Return):
        return branch.test if not branch.then.find(ir.Raise) else closing
    guarded = node.enclosing(ir.Try)
    return guarded.final.statements[0] if guarded and _is_last_resort(guarded, node) and guarded.final else closing


def _is_last_resort(guarded: ir.Try, node: Node) -> bool:
    """A failure of the steps before it in the same `finally` is not counted."""
    final = guarded.final
    return final is not None and final.contains(node) and isinstance(unawaited(final.statements[0]), ir.Call)


def _has_nothing(step: Node, subjects: set[str]) -> bool:
    for test, holds in conditions_at(step):
        if isinstance(test, ir.Op) and test.operator in ("==", "!=") and isinstance(test.operands[1], ir.Literal):
            is_grant = test.operands[1].value in _GRANTS
            if is_grant or is_null(test.operands[1]) or test.operands[1].value in _REFUSALS:
                holds, test = holds == (test.operator == ("==" if is_grant else "!=")), test.operands[0]
                test = test.base if isinstance(test, ir.Member) and test.name in _VERDICTS else test
        if isinstance(test, ir.Member) and test.name == "error":
            holds, test = not holds, test.base
        if not holds and dotted(test) in subjects:
            return True
    return False


def _is_tidying_up(step: Node) -> bool:
    guarded = step.enclosing(ir.Try)
    return step.enclosing(ir.Catch) is not None or bool(guarded and guarded.final and guarded.final.contains(step))


def _can_fail(repo: Repo, step: Node) -> bool:
    calls = step.find(ir.Call)
    if _is_tidying_up(step):
        return False
    if len(calls) == 1 and (role_of(repo, calls[0]) == "begin" or calls[0].name == "connect"):
        return False  # These fail only with the connection itself, and usually stand before the `try`.
    if not step.is_python:
        waits = bool(step.find(ir.Await)) and [call.name for call in calls] != ["AsyncDisposableStack"]
        return waits or any(dotted(call.callee) == "JSON.parse" for call in calls)
    return any(query_of(repo, call) or not _is_harmless(call) for call in calls)


def _is_harmless(call: ir.Call) -> bool:
    if any(isinstance(each, ir.Call) and each.name in _STARTS_TASK for each in (call, call.parent)):
        return True  # What goes wrong in the coroutine stays in its task.
    return call.name in _IN_MEMORY or not _HARMLESS.isdisjoint(words(dotted(call.callee)))


def way_out(exit: Node) -> str:
    """One of `exits_skipping`, for a trigger."""
    if isinstance(exit, ir.Scope):
        return "the function runs to its end"
    if isinstance(exit, ir.Raise) or (isinstance(exit, ir.Return) and not (exit.value and exit.value.find(ir.Await))):
        tests = [each for each in conditions_at(exit) if each.test.scope is exit.scope][:1]
        when = "".join(f" when {quoted(test)} is {'true' if holds else 'false'}" for test, holds in tests)
        return f"line {exit.line} {'returns' if isinstance(exit, ir.Return) else 'raises'}{when}"
    call = next(iter(exit.find(ir.Call)), None)
    return f"`{dotted(call.callee)}` fails on line {exit.line}" if call else f"line {exit.line} fails"
