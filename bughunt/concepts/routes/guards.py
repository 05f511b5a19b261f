"""Checks that turn a caller away, recognised by a model, by their name, or by what they do."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.routes.caller import caller_in, hands_over_request
from bughunt.concepts.routes.declared import applied_name
from bughunt.concepts.routes.denials import refusing_test
from bughunt.concepts.routes.finder import route_around
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import (
    ENFORCES,
    NO_GUARD,
    OPEN,
    Level,
    declared_levels,
    is_question,
    level_by_name,
    level_named,
    may_check,
    phrase_of,
)
from bughunt.concepts.routes.inline_guards import guard_of_branch, guard_of_test, tests_caller
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_discarded

_SAYS_OPEN = Pattern(r"optional\W+true|required\W+false")
_CREDENTIAL = Pattern(r"authorization|bearer|api.?key")
_DECIDER = Pattern(r"\b(authori[sz]e|authori[sz]ation|authz|acl|permissions?)_?(r|service)?$")


def is_optional_check(call: ir.Call) -> bool:
    return bool(_SAYS_OPEN.search(settings_of(call)))


def settings_of(call: ir.Call) -> str:
    written = (each for each in (*call.args, *call.keywords) if not isinstance(each, ir.Function | ir.Call | ir.Name))
    return " ".join(each.text for each in written if not isinstance(each, ir.Member) or each.text[0].isupper())


@memoised
def guards_in(repo: Repo, function: ir.Function, depth: int) -> list[Guard]:
    """The checks in a function's body, in source order. Helpers are read to `depth`; at 0, only those in its file."""
    found = [guard for branch in function.find(ir.If, deep=True) if (guard := guard_of_branch(repo, branch))]
    parts: list[Node] = [*function.find(ir.Op, deep=True), *function.find(ir.Call, deep=True)]
    found += [guard_of_test(test) for test in map(refusing_test, parts) if test and caller_in(repo, test)]
    tests = [guard.node for guard in found]
    for call in function.find(ir.Call, deep=True):
        if (level := _enforced(repo, call, depth)) and not any(test.contains(call) for test in tests):
            found.append(Guard(call.name, call, level))
    own = [guard for guard in found if not _is_in_inner_route(repo, guard.node, function)]
    return sorted(own, key=lambda guard: guard.node.start)


def is_evident(repo: Repo, guard: Guard) -> bool:
    """Whether it is shown to be about who calls. A 403 alone may be a feature switch, a quota or a bad secret."""
    node = guard.node
    if guard.is_inline:
        return tests_caller(repo, node)
    if guard.name in declared_levels(repo, node.module.language) or level_named(phrase_of(guard.name)):
        return True
    if isinstance(node, ir.Call) and node.name in ("Depends", "Security") and node.args:
        node = node.args[0]
    definition = definition_of(repo, node.callee if isinstance(node, ir.Call) else node)
    if not isinstance(definition, ir.Function):
        return True  # A permission class, or what a factory built from guards.
    is_given = isinstance(node, ir.Call) and caller_in(repo, node) is not None
    return is_given or bool(caller_in(repo, definition.body) or _CREDENTIAL.search(definition.text))


def is_named_login(guard: Guard) -> bool:
    return level_named(phrase_of(guard.name)) is Level.LOGIN


def is_given_continuation(call: ir.Call) -> bool:
    """Whether the check itself decides if the request goes on, by calling `next` or a callback."""
    return any(isinstance(each, ir.Function) or dotted(each) in ("next", "callback", "cb") for each in call.args)


def is_check(repo: Repo, call: ir.Call) -> bool:
    """Whether the call decides who may go on, by its name or because its callee refuses callers."""
    if level := level_by_name(repo, call):
        return level is not Level.LOGIN or not call.args or hands_over_request(call) or bool(caller_in(repo, call))
    is_about_caller = ENFORCES.match(phrase_of(call.name)) and (hands_over_request(call) or caller_in(repo, call))
    return bool(is_about_caller and _enforced(repo, call, 1))


def _enforced(repo: Repo, call: ir.Call, depth: int) -> Level | None:
    if level := level_by_name(repo, call):
        return None if is_question(call) or is_optional_check(call) else level
    if call.receiver and dotted(call.receiver).endswith("auth") and hands_over_request(call):
        return Level.LOGIN
    if _DECIDER.search(dotted(call.receiver)) and ENFORCES.match(phrase_of(call.name)):
        return Level.PERMISSION
    if call.is_new:
        return None  # What a constructor tests is mostly in the listeners that it sets up.
    if depth < 0 or not (depth or _is_local(call) or (is_discarded(call) and ENFORCES.match(phrase_of(call.name)))):
        return None
    callee = None if call.enclosing(ir.Catch) else callee_of(repo, call)  # There it translates an error.
    if callee is None or (callee.contains(call) and callee.module is call.module):
        return None
    decorating = (phrase_of(applied_name(each)) for each in callee.decorators)
    levels = [level_named(each) for each in decorating if not NO_GUARD.search(each) and not OPEN.search(each)]
    return max(filter(None, [*levels, level_of_function(repo, callee, depth - 1)]), default=None)


def _is_local(call: ir.Call) -> bool:
    if call.receiver:
        return dotted(call.receiver) in ("self", "this", "cls")
    variable = variable_of(call.callee)
    return variable is not None and not isinstance(variable.own[0].site, ir.Import) and not variable.own[0].keys


def _is_in_inner_route(repo: Repo, node: Node, function: ir.Function) -> bool:
    route = route_around(repo, node) if node.scope is not function else None
    return route is not None and route.handler is not function and function.contains(route.handler)


@found_at(ir.Call)
def check_calls(repo: Repo, call: ir.Call) -> Iterator[ir.Call]:
    """The calls that are checks by their name, or by what a callee named like one does."""
    if (may_check(call.name) or call.name in declared_levels(repo, call.module.language)) and is_check(repo, call):
        yield call


def level_of_function(repo: Repo, function: ir.Function, depth: int) -> Level | None:
    """An admin check on only some paths does not make the whole function one."""
    guards = guards_in(repo, function, depth)
    is_partial = (each.node.statement.enclosing(ir.If) is not None for each in guards)
    levels = (
        min(each.level, Level.PERMISSION) if partial else each.level
        for each, partial in zip(guards, is_partial, strict=True)
    )
    return max(levels, default=None)
