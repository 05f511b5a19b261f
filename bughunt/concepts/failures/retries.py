"""Code that tries the same thing again when it fails.

A model of the topic "retries" gives the role "retry" to a call that sets up retrying. `stop` names the options that
bound it, with spaces between, and `is_bounded` says that it is bounded unless they are null. `bare` lists the
decorators that, with no arguments, retry for ever and at once.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.failures.handlers import Handler, handlers, is_broad, is_logging
from bughunt.concepts.failures.throwing import always_throws, sounds_like_pause
from bughunt.concepts.outside.calls import outside_call, outside_calls
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import arguments_by_param, callee_of, model_of, names_listed
from bughunt.resolve.constants import call_options
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import origin_of
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import breaks_of, conditions_at, is_endless
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, unawaited, user_of

_LASTING_FAILURE = Pattern(r"connect|timeout|http|request|url|network|unavailable|smtp|oserror|ioerror|api|ratelimit")
_STATUS = Pattern(r"\w+\.(ok\b|status(_code)? *(===?|<) *[2-5]0\d)")
_BAD_STATUS = Pattern(r"(?:not |!)(\w+)\.ok|(\w+)\.status(?:_code)? *(?:!==? *200|(?:===?|>=) *(?:429|5\d\d))")
_ORDERINGS = ("<", "<=", ">", ">=")
_ATTEMPTS = Pattern(r"attempt|retr|tries")


class Retry(NamedTuple):
    """`attempt` is the call that is repeated; None when a library does the repeating."""

    node: Node
    attempt: ir.Call | None
    is_bounded: bool
    pauses: bool
    stuck_count: ir.Name | None = None
    """The count that is meant to bound it, and that never changes."""


def retries(repo: Repo, module: ir.Module) -> Iterator[Retry]:
    for loop in module.find(ir.Loop, deep=True):
        if (loop.source is None or dotted(loop.source) == "range()") and (retry := _by_loop(repo, loop)):
            yield retry
    for handler in handlers(repo, module):
        calls = [call for call in handler.guarded.find(ir.Call) if not is_logging(call)]
        if calls and (handler.is_broad or any(_LASTING_FAILURE.search(each.text) for each in handler.types)):
            yield from _by_recursion(repo, handler, calls[0])
    for outside in outside_calls(repo, module) if module.holds(b"status") or module.holds(b".ok") else ():
        yield from _on_bad_status(repo, outside.node)
    for call in module.find(ir.Call, deep=True) if module.mentions(b"retr", b"backoff") else ():
        if model := model_of(repo, call, "retries"):
            options, is_bounded = call_options(repo, call), model.get("is_bounded")
            unset = (
                is_null(options.values.get(key)) or (options.lacks(key) and not is_bounded)
                for key in model.get("stop", "").split()
            )
            yield Retry(call, None, not all(unset), pauses=True)
    for function in module.find(ir.Function, deep=True) if module.holds(b"retry") else ():
        marks = (each for each in function.decorators if dotted(each).endswith("retry"))
        bare = (each for each in marks if origin_of(repo, each) in names_listed(repo, "retries", "bare"))
        yield from (Retry(each, None, is_bounded=False, pauses=False) for each in bare)


def _by_loop(repo: Repo, loop: ir.Loop) -> Retry | None:
    attempt = next((each for each in loop.body.statements if isinstance(each, ir.Try) and each.handlers), None)
    exits: list[Node] = [*loop.body.find(ir.Return), *loop.body.find(ir.Raise), *breaks_of(loop)]
    flags = [each for each in loop.body.find(ir.Assign) if loop.test and _is_flag(each, loop.test)]
    header = " ".join(part.text for part in (loop.target, loop.source, loop.test) if part)
    is_counted = bool(_ATTEMPTS.search(header)) or dotted(loop.source) == "range()" or _only_counts(loop, attempt)
    on_success = [each for each in (*exits, *flags) if _follows_success(each, loop, attempt)]
    if (
        not on_success
        or any(op.operator == "yield" for op in loop.body.find(ir.Op))
        or not (is_counted or is_endless(loop) or flags)
    ):
        return None  # A worker's or a poller's loop goes round on success too.
    calls = [call for call in (attempt.body if attempt else loop.body).find(ir.Call) if not is_logging(call)]
    repeated = next((call for call in calls if outside_call(repo, call)), calls[0] if calls and attempt else None)
    going_on = [each for each in attempt.handlers if _goes_round(each, exits)] if attempt else []
    if repeated is None or (attempt and not going_on) or repeated.name == "input":
        return None
    gives_up = any(each not in on_success for each in exits) or any(_may_give_up(repo, each) for each in going_on)
    changed = {dotted(each.target) for handler in going_on for each in handler.find(ir.Assign)}
    gives_up |= any(name.id in changed for name in repeated.find(ir.Name))  # It tries something else each time.
    is_compound = isinstance(loop.test, ir.Op) and loop.test.operator in ("and", "<", "<=", ">", ">=")
    stuck = _stuck_count([loop.test]) if loop.test and not gives_up else None
    is_bounded = (is_counted or gives_up or is_compound) and not stuck
    return Retry(loop, repeated, is_bounded, _pauses(repo, loop), stuck)


def _stuck_count(tests: list[Node]) -> ir.Name | None:
    """Where the only test compares a count of attempts with a limit, and the function sets neither a second time."""
    test = tests[0] if len(tests) == 1 else None
    if not isinstance(test, ir.Op) or test.operator not in _ORDERINGS:
        return None
    names = [each for each in test.operands if isinstance(each, ir.Name)]
    variables = [variable_of(name) for name in names]
    is_plain = all(isinstance(each, ir.Name | ir.Literal) for each in test.operands)
    if not is_plain or not all(each and len(each.bindings) == 1 for each in variables):
        return None
    own = (name for name, each in zip(names, variables, strict=True) if each and each.scope is test.scope)
    return next((name for name in own if _ATTEMPTS.search(name.id)), None)


def _is_passed_on_unchanged(test: Node, again: ir.Call, function: ir.Function) -> bool:
    """Whether the recursive call leaves each compared name as it is, or to its default."""
    given = {param.name: value for param, value in arguments_by_param(again, function).items()}
    is_spread = any(isinstance(each, ir.Spread) for each in again.args) or not all(f.key for f in again.keywords)
    params = {param.name for param in function.params}
    names = [name.id for name in test.find(ir.Name) if (each := variable_of(name)) and each.scope is function]
    return not is_spread and all(name in params and (name not in given or given[name].text == name) for name in names)


def _only_counts(loop: ir.Loop, attempt: ir.Try | None) -> bool:
    """`for (let i = 0; i < 3; i++)` whose counter does not pick what is tried."""
    counter = dotted(loop.start_up.target) if isinstance(loop.start_up, ir.Assign) else None
    uses = (name for name in loop.body.find(ir.Name) if name.id == counter)
    return bool(counter and loop.test and attempt) and all(use.enclosing(ir.Catch) for use in uses)


def _is_flag(assign: ir.Assign, test: Node) -> bool:
    """`done = True` under `while not done`, or any result under `while result is None`."""
    if not any(name.id == dotted(assign.target) for name in test.find(ir.Name)):
        return False
    awaits_value = isinstance(test, ir.Op) and (
        test.operator == "not" or (test.operator == "==" and is_null(test.operands[1]))
    )
    return assign.operator == "=" and (awaits_value or isinstance(assign.value, ir.Literal))


def _follows_success(step: Node, loop: ir.Loop, attempt: ir.Try | None) -> bool:
    """Whether the step ends the loop when the attempt has worked, on no condition but the response's status."""
    holders = [node for node in step.ancestors() if loop.body.contains(node) and node is not loop]
    tests = [node.test for node in holders if isinstance(node, ir.If)]
    if isinstance(step, ir.Raise) or any(isinstance(node, ir.Catch | ir.Loop) for node in holders):
        return False
    if tests:
        return all(_STATUS.match(test.text) for test in tests)
    return attempt is not None and step.start > attempt.start


def _goes_round(handler: ir.Catch, exits: list[Node]) -> bool:
    is_lasting = is_broad(handler.types) or any(_LASTING_FAILURE.search(each.text) for each in handler.types)
    return is_lasting and not any(step in exits for step in handler.body.statements)


def _may_give_up(repo: Repo, handler: Node) -> bool:
    calls = [call for call in handler.find(ir.Call) if not is_logging(call) and not sounds_like_pause(call)]
    return any(always_throws(repo, call) or ((f := callee_of(repo, call)) and f.find(ir.Raise)) for call in calls)


def _by_recursion(repo: Repo, handler: Handler, attempt: ir.Call) -> list[Retry]:
    function = handler.node.function
    nested = (step for each in handler.statements if isinstance(each, ir.If) for step in each.then.statements)
    for step in (*handler.statements, *nested) if function else ():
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
            tests = [each.test for each in conditions_at(again) if function.contains(each.test)]
            if (stuck := _stuck_count(tests)) and _is_passed_on_unchanged(tests[0], again, function):
                return [Retry(again, attempt, False, _pauses(repo, function.body), stuck)]
            if step not in handler.statements:
                continue
            is_tested = bool(tests)
            is_bounded = (
                is_tested or (is_changed and not _ATTEMPTS.search(again.text)) or _may_give_up(repo, handler.node)
            )
            return [Retry(again, attempt, is_bounded, _pauses(repo, function.body))]
    return []


def _on_bad_status(repo: Repo, attempt: ir.Call) -> Iterator[Retry]:
    """`while response.status_code != 200: response = …`, and a function that calls itself again on such a test."""
    holder, function = user_of(attempt)[1], attempt.function
    if not isinstance(holder, ir.Assign) or function is None:
        return

    def is_refusal(test: Node) -> bool:
        found = _BAD_STATUS.fullmatch(test.text)
        return found is not None and dotted(holder.target) in found.groups()

    if (loop := attempt.enclosing(ir.Loop)) and loop.test and is_refusal(loop.test):
        gives_up = [*loop.body.find(ir.Return), *loop.body.find(ir.Raise), *breaks_of(loop)]
        yield Retry(loop, attempt, bool(gives_up) or _may_give_up(repo, loop.body), _pauses(repo, loop))
    for again in function.find(ir.Call):
        branch = again.enclosing(ir.If) if again.name == function.name else None
        if branch and is_refusal(branch.test) and callee_of(repo, again) is function:
            is_same = all(isinstance(each, ir.Name) for each in (*again.args, *(f.value for f in again.keywords)))
            is_counted = not is_same or bool(
                _ATTEMPTS.search(" ".join(each.test.text for each in function.find(ir.If)))
            )
            yield Retry(again, attempt, is_counted, _pauses(repo, branch))


def _pauses(repo: Repo, region: Node) -> bool:
    calls = region.find(ir.Call, deep=True)
    helpers = filter(None, (callee_of(repo, call) for call in calls if call.enclosing(ir.Catch)))
    return any(map(sounds_like_pause, calls)) or any(
        sounds_like_pause(c) for helper in helpers for c in helper.find(ir.Call, deep=True)
    )
