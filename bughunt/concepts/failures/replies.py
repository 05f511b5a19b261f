"""Functions that owe an answer: a response to a request, a call to a completion callback, or a promise's outcome.

A model of the topic "responses" lists the methods of a response object that `end` it and those that only `prepare` it.
Its `answers_itself` lists the frameworks that respond when an async handler ends, and its
`passes_rejections_on` the packages that hand an Express 4 handler's rejection to `next`.
The role "pipes" marks a call that joins streams, and closes them all when it fails.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.asynchrony.callbacks import takes_error_first
from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.failures.handlers import promise_handler, stands_in_finally
from bughunt.concepts.failures.occasions import occasion_of, outcome_of
from bughunt.concepts.failures.throwing import absorbs_failures, always_throws
from bughunt.concepts.forms import calls_chained_on
from bughunt.concepts.routes.finder import route_of
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import arguments_by_param, callee_of, imported_packages, model_of, names_listed
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import variable_named, variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, always_exits
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import dotted, is_null, quoted, root_of

_CALLBACKS = frozenset({"callback", "cb", "done"})
_CALLED_OFF = Pattern(r"(aborted|cancell?ed|destroyed|settled|finished|closed|timed_?out|responded|replied)$")
_HANGS_UP = frozenset({"destroy", "end", "next"})
_FAILING = frozenset({"fail", "error", "deny", "forbidden", "unauthorized"})
_MAX_USES = 400
_MAX_HANDLERS = 50
"""The paths from each reply and each handler are followed, so the work grows with the square of these."""


class Reply(NamedTuple):
    call: ir.Call
    is_error: bool


class Debt(NamedTuple):
    """`kind` is "response", "callback" or "promise". `mentions` are the uses of the channel that may answer."""

    function: ir.Function
    kind: str
    channel: str
    mentions: list[ir.Name]
    replies: list[Reply]


def _is_request_handler(function: ir.Function) -> bool:
    """Whether it has Node's signature, `(req, res)` with or without `next`, or Fastify's."""
    names = [param.name.lstrip("_") for param in function.params]
    is_pair = len(names) in (2, 3) and names[0] in ("req", "request", "") and names[1] in ("res", "response")
    is_fastify = names in (["request", "reply"], ["req", "reply"])
    return (is_fastify or (is_pair and names[2:] in ([], ["next"]))) and not function.is_python


@memoised
def debts(repo: Repo, module: ir.Module) -> list[Debt]:
    functions = () if module.is_python or runs_in_browser(repo, module) else module.find(ir.Function, deep=True)
    return [debt for function in functions if (debt := _debt(repo, function))]


def _debt(repo: Repo, function: ir.Function) -> Debt | None:
    params, parent = function.params, function.parent
    if _is_request_handler(function):
        kind, channels = "response", params[1:]
    elif params and isinstance(parent, ir.Call) and parent.is_new and parent.name == "Promise":
        kind, channels = "promise", params
    elif params and params[-1].name in _CALLBACKS and not _is_handed_a_release(function):
        kind, channels = "callback", params[-1:]
    else:
        return None
    uses = [use for param in channels if (variable := variable_of(param.target)) for use in variable.uses]
    if len(uses) > _MAX_USES or len(function.find(ir.Catch)) > _MAX_HANDLERS:
        return None
    mentions = [use for use in uses if not _only_prepares(repo, use)]
    replies = [reply for use in mentions if (reply := _reply(repo, use))]
    if kind == "callback" and not any(reply.is_error or is_null(reply.call.argument(0)) for reply in replies):
        return None  # A listener or a visitor, which need not be called exactly once.
    debt = Debt(function, kind, channels[0].name, _with_helpers(function, mentions), replies)
    return debt if replies or _never_answers(repo, debt) else None


def _is_handed_a_release(function: ir.Function) -> bool:
    """The `done` of a pool's `(error, client, done)` gives the client back, and answers nobody."""
    return len(function.params) == 3 and function.params[-1].name == "done" and takes_error_first(function)


def _never_answers(repo: Repo, debt: Debt) -> tuple[Node, str] | None:
    """An Express route that ends on `res.status(204);`, or a middleware that uses neither its response nor `next`."""
    function, mount = debt.function, debt.function.parent
    if debt.kind != "response" or debt.mentions or not function.body.statements:
        return None
    if isinstance(mount, ir.Call) and mount.name == "use" and len(function.params) == 3:
        return function.body.statements[-1], "any request"
    calls = (each for each in function.find(ir.Call) if each.name == "status" and isinstance(each.parent, ir.Block))
    status = next((each for each in calls if dotted(each.receiver) == debt.channel), None)
    route = route_of(repo, function) if status else None
    if status and route and route.framework == "express":
        return status, f"any request that reaches {quoted(status)}, which sends nothing"
    return None


def _with_helpers(owner: ir.Function, mentions: list[ir.Name]) -> list[ir.Name]:
    """Adds the uses of each local function that holds a mention, since calling it can answer."""
    found, seen = list(mentions), {owner}
    for mention in found:
        for helper in mention.ancestors():
            if helper in seen:
                break
            if isinstance(helper, ir.Function):
                seen.add(helper)
                variable = variable_named(helper.name, helper)
                found += variable.uses if variable and owner.contains(variable.region) else ()
    return found


def _only_prepares(repo: Repo, use: ir.Name, depth: int = 2) -> bool:
    """Whether the use sets headers or the like, itself or through a helper, and cannot answer."""
    parent, prepare = use.parent, names_listed(repo, "responses", "prepare")
    if isinstance(parent, ir.Member):
        return parent.name == "locals" or (
            parent.name in prepare and all(c.name in prepare for c in calls_chained_on(use))
        )
    is_handed = depth and use.id.startswith("res") and isinstance(parent, ir.Call)
    uses = _uses_in_helper(repo, parent, use) if is_handed and isinstance(parent, ir.Call) else None
    return uses is not None and all(_only_prepares(repo, each, depth - 1) for each in uses)


def _reply(repo: Repo, use: ir.Name, depth: int = 1) -> Reply | None:
    if isinstance(call := use.parent, ir.Call) and call.callee is use:
        first = call.argument(0)
        is_named_error = first is not None and "err" in first.text[:60].lower() and not isinstance(first, ir.Record)
        return Reply(call, is_named_error or use.id == "reject")
    if isinstance(call, ir.Call) and depth and use.id.startswith("res"):
        return _reply_by_helper(repo, call, use)
    chain = list(calls_chained_on(use))
    if not chain or chain[-1].name not in names_listed(repo, "responses", "end"):
        return None
    return Reply(chain[-1], _has_error_code(chain))


def _reply_by_helper(repo: Repo, call: ir.Call, response: ir.Name) -> Reply | None:
    """`fail(res, 400, "no name")`, where the helper answers on every path and then returns."""
    uses = _uses_in_helper(repo, call, response) or []
    replies = [reply for use in uses if (reply := _reply(repo, use, 0))]
    answer = next((each for each in replies if each.call.statement.parent is each.call.scope.body), None)
    if answer is None or answer.call.scope.find(ir.Raise) or answer.call.function is not callee_of(repo, call):
        return None
    return Reply(call, answer.is_error or _has_error_code([call]) or not _FAILING.isdisjoint(words(call.name)))


def _uses_in_helper(repo: Repo, call: ir.Call, argument: ir.Name) -> list[ir.Name] | None:
    """Of the parameter that takes the argument, when the call is a statement."""
    helper = callee_of(repo, call) if isinstance(call.parent, ir.Block) else None
    params = [param for param, value in arguments_by_param(call, helper).items() if value is argument] if helper else []
    variable = variable_of(params[0].target) if params else None
    return variable.uses if variable else None


def _has_error_code(calls: list[ir.Call]) -> bool:
    codes = [code.value for call in calls for code in call.args if isinstance(code, ir.Literal)]
    return any(isinstance(code, int) and 400 <= code < 600 for code in codes)


def is_answered_by_framework(repo: Repo, debt: Debt) -> bool:
    """Whether the handler may belong to a framework that takes its result for an answer."""
    if debt.channel == "reply":
        return True  # Fastify sends what the handler returns.
    if not debt.function.is_async:
        return False
    packages = names_listed(repo, "responses", "answers_itself")
    module = debt.function.module
    used = imported_packages(repo, module)
    return "express" not in used and any(each in used or depends_on(repo, each, module.path) for each in packages)


def unanswered_exits(repo: Repo, debt: Debt) -> Iterator[tuple[Node, str]]:
    """Where and when the function, or a callback that it hands over to, ends in silence."""

    def answers(step: Node) -> bool:
        is_call = isinstance(step.parent, ir.Block) and isinstance(step, ir.Call | ir.Await)
        return any(step.contains(use) for use in ways_out) or (is_call and always_throws(repo, step))

    ways_out = [*debt.mentions, *_other_ways_out(repo, debt)]
    for function in _carriers(debt):
        exits = reach_after(function, until=answers).exits
        silent = [each for each in exits if isinstance(each, ir.Return) and _is_no_answer(each.value, debt)]
        silent = [each for each in silent if not _is_called_off(each)]
        catches = [
            handler
            for handler in function.find(ir.Catch)
            if handler.parent
            and not stands_in_finally(handler)
            and not _guards_a_pipeline(repo, handler, debt)
            and not _is_answered_first(handler.parent, debt)
            and function in reach_after(handler.body, until=answers).exits
        ]
        yield from ((end, occasion_of(end)) for end in (*silent, *catches) if not _is_idle_handler(repo, end))
        if (
            function in exits
            and not catches
            and (gap := _never_answers(repo, debt) or _silent_branch(function.body, debt))
        ):
            yield gap
    yield from _silent_rejections(debt)


def _other_ways_out(repo: Repo, debt: Debt) -> Iterator[Node]:
    """A step may answer whoever waits for the whole work, and a handler may hang up."""
    for outer in debts(repo, debt.function.module):
        if outer is not debt and outer.function.contains(debt.function):
            yield from (use for use in outer.mentions if debt.function.contains(use))
    request = variable_of(debt.function.params[0].target) if debt.kind == "response" else None
    for use in request.uses if request else ():
        if isinstance(use.statement, ir.Call) and use.statement.name in _HANGS_UP and root_of(use.statement) is use:
            yield use


def _silent_rejections(debt: Debt) -> Iterator[tuple[Node, str]]:
    """`load().then(respond).catch(log)`, where the chain holds every answer there is."""
    for call in debt.function.find(ir.Call) if debt.kind == "response" else ():
        handler = promise_handler(call)
        if handler and handler.reaction in ("nothing", "logs") and all(map(handler.guarded.contains, debt.mentions)):
            yield call, f"{quoted(handler.guarded)} rejects"


def _is_answered_first(attempt: Node, debt: Debt) -> bool:
    """Before the `try`, or within it before slow work that the client is not kept waiting for."""
    if any(always_before(use, attempt) for use in debt.mentions):
        return True
    waits = attempt.body.find(ir.Await) if isinstance(attempt, ir.Try) else ()
    return bool(waits) and all(any(always_before(each.call, wait) for each in debt.replies) for wait in waits)


def _guards_a_pipeline(repo: Repo, handler: ir.Catch, debt: Debt) -> bool:
    """Whether the first thing that its `try` waits for is a stream into the response, whose failure hangs up."""
    waits = handler.parent.body.find(ir.Await) if isinstance(handler.parent, ir.Try) else ()
    call = min(waits, key=lambda each: each.end).value if waits else None
    if not (isinstance(call, ir.Call) and any(each in debt.mentions for each in call.args)):
        return False
    model = model_of(repo, call, "responses")
    return model is not None and model.role == "pipes"


def _is_idle_handler(repo: Repo, end: Node) -> bool:
    """A `catch` that no failure reaches."""
    return isinstance(end, ir.Catch) and isinstance(end.parent, ir.Try) and absorbs_failures(repo, end.parent.body)


def _is_called_off(end: Node) -> bool:
    """`if (this.aborted) return`: nobody waits for the answer any more."""
    branch = end.enclosing(ir.If)
    return branch is not None and bool(_CALLED_OFF.search(dotted(branch.test)))


def _is_no_answer(value: Node | None, debt: Debt) -> bool:
    """Nothing, or the response itself with only its status set."""
    return value is None or is_null(value) or (isinstance(value, ir.Call) and dotted(root_of(value)) == debt.channel)


def _silent_branch(block: ir.Block, debt: Debt) -> tuple[Node, str] | None:
    """The test whose one outcome answers, while the other runs off the function's end."""
    for statement in reversed(block.statements):
        if isinstance(statement, ir.Try):
            return _silent_branch(statement.body, debt)
        if isinstance(statement, ir.Switch) and statement is block.statements[-1] and _lacks_default(statement, debt):
            return statement.subject, f"{quoted(statement.subject)} matches no case"
        if isinstance(statement, ir.If) and any(statement.contains(reply.call) for reply in debt.replies):
            if any(statement.end <= use.start and block.contains(use) for use in debt.mentions):
                return None  # What follows it answers.
            for holds, branch in ((True, statement.then), (False, statement.otherwise)):
                if branch is None and _may_be_exhaustive(statement):
                    return None
                if branch is None or not (always_exits(branch) or any(map(branch.contains, debt.mentions))):
                    return statement.test, outcome_of(statement.test, holds)
                if found := _silent_branch(branch, debt):
                    return found
            return None
    return None


def _lacks_default(switch: ir.Switch, debt: Debt) -> bool:
    """Its cases answer, and the client chooses among them."""
    is_chosen = dotted(switch.subject).startswith(("req.body", "req.query", "req.params"))
    return is_chosen and all(case.test for case in switch.cases) and any(map(switch.contains, debt.mentions))


def _may_be_exhaustive(branch: ir.If) -> bool:
    """The last `else if` of a chain over values that the client does not choose, or a test of the HTTP method."""
    if any(member.name == "method" for member in branch.test.find(ir.Member)):
        return True
    outer = branch.parent.parent if branch.parent else None
    is_chained = isinstance(outer, ir.If) and outer.otherwise is branch.parent
    return is_chained and not any(name.id in ("req", "request") for name in branch.test.find(ir.Name))


def _carriers(debt: Debt) -> Iterator[ir.Function]:
    """The function itself, and each completion callback in it that alone is left to answer."""
    named = variable_named(debt.function.name, debt.function)
    is_helper = named is not None and any(isinstance(u.parent, ir.Call) and u.parent.callee is u for u in named.uses)
    if not (is_helper and debt.kind == "response"):
        yield debt.function
    for function in debt.function.find(ir.Function, deep=True):
        if not (takes_error_first(function) and any(map(function.contains, debt.mentions))):
            continue
        if debt.kind == "promise" and any(
            use.id == debt.channel and not function.contains(use) for use in debt.mentions
        ):
            continue  # Success comes by another way.
        is_handed_on = isinstance(function.parent, ir.Call) and any(
            each in debt.mentions for each in function.parent.args
        )
        if (is_handed_on and debt.kind == "response") or any(each.call is function.parent for each in debt.replies):
            continue  # `res.sendFile(path, (error) => …)` has answered unless it fails.
        if not any(each.call.end <= function.start and always_before(each.call, function) for each in debt.replies):
            yield function
