"""Whether the failure or the branch that leaves a variable unset is one that really happens."""

from __future__ import annotations

from bughunt.concepts.asynchrony.sinks import is_tested
from bughunt.concepts.failures.contacts import contact_in
from bughunt.concepts.failures.handlers import is_logging
from bughunt.concepts.failures.unset import Unset, can_fail, is_dereferenced
from bughunt.concepts.outside.calls import outside_call
from bughunt.concepts.routes.inputs import client_input_in
from bughunt.core.naming import words
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import catches_everything
from bughunt.syntax.shapes import dotted, is_null, unawaited

_OPENS = frozenset({"connect", "connection", "acquire"})


def is_shown_to_happen(repo: Repo, unset: Unset) -> bool:
    """Whether the code itself expects the case."""
    cause, use = unset.cause, unset.use
    if _is_under_a_later_test(unset):
        return False
    if isinstance(cause, ir.If):
        if _is_settled_test(cause.test):
            return False
        return cause.contains(use) or _goes_on_both_ways(unset, cause) or _is_decided_within(repo, unset, cause)
    attempt = cause.enclosing(ir.Try)
    if attempt is None:
        return False
    return _fails_early(repo, unset, attempt) if attempt.contains(use) else _falls_through(unset, attempt)


def _goes_on_both_ways(unset: Unset, branch: ir.If) -> bool:
    """The arm that leaves it unset is written out, and ends in ordinary work."""
    arm = branch.then if unset.holds else branch.otherwise
    return arm is not None and not unset.is_null and any(isinstance(last, ir.Assign) for last in arm.statements[-1:])


def _is_settled_test(test: Node) -> bool:
    """All that it names are variables with one literal value."""
    variables = [variable_of(name) for name in test.find(ir.Name)]
    return all(each and len(each.bindings) == 1 and isinstance(each.own[0].value, ir.Literal) for each in variables)


def _is_decided_within(repo: Repo, unset: Unset, branch: ir.If) -> bool:
    """A lone `if` on what the function itself worked out or the client sent, so that no caller can rule it out.

    A use in a later loop or handler does not count, as that mostly does not run in just this case.
    """
    outer = branch.enclosing(ir.If)
    loops = (each for each in unset.use.ancestors() if isinstance(each, ir.Loop) and not each.contains(branch))
    if unset.is_null or branch.otherwise or any(each.body.contains(unset.use) for each in loops):
        return False
    handler = unset.use.enclosing(ir.Catch)
    if (outer and not outer.contains(unset.use)) or (handler and not handler.contains(branch)):
        return False
    return any(_varies(repo, name, each.value) for name in branch.test.find(ir.Name) for each in reaching(name))


def _varies(repo: Repo, name: ir.Name, value: Node | None) -> bool:
    """A bare test of a call's result is too often a precaution against a None that never comes."""
    if value is None or value.scope is not name.scope:
        return False
    holder = name.parent
    is_bare = isinstance(holder, ir.If | ir.Assign) or (
        isinstance(holder, ir.Op) and (holder.operator in ("not", "and", "or") or is_null(holder.operands[-1]))
    )
    if isinstance(value, ir.List | ir.Comprehension) or client_input_in(repo, value):
        return True
    return not is_bare and bool(value.find(ir.Call))


def optional_param_behind(unset: Unset) -> ir.Param | None:
    """`if draft_id:` of a parameter that callers may leave out."""
    branch = unset.cause
    if not isinstance(branch, ir.If) or unset.holds or unset.is_null or branch.parent is not branch.scope.body:
        return None
    test = branch.test
    is_none_test = isinstance(test, ir.Op) and test.operator == "!=" and is_null(test.operands[1])
    variable = variable_of(test.operands[0] if is_none_test and isinstance(test, ir.Op) else test)
    site = variable.own[0].site if variable and len(variable.bindings) == 1 else None
    if isinstance(site, ir.Param) and isinstance(site.default, ir.Literal) and not site.default.value:
        return None if _is_under_a_later_test(unset) else site
    return None


def _is_under_a_later_test(unset: Unset) -> bool:
    """It may hold only where the variable is set."""
    cause, use = unset.cause, unset.use
    tests = (each.test for each in conditions_at(use) if each.test.start >= cause.end and not each.test.contains(use))
    return any(_stands_over(test, use) for test in tests)


def _stands_over(test: Node, use: Node) -> bool:
    """As opposed to an early exit, which is mostly about something else."""
    is_own = any(name.id == dotted(use) for name in test.find(ir.Name))
    return test.statement.contains(use) and not is_own


def _fails_early(repo: Repo, unset: Unset, attempt: ir.Try) -> bool:
    """A step up to the assignment makes contact, and its failure is sure to reach the use."""
    handler, binding = unset.use.enclosing(ir.Catch), unset.binding.site.statement
    earlier = [call for call in attempt.body.find(ir.Call) if call.start < binding.end]
    is_opening = any(not _OPENS.isdisjoint(words(call.name)) for call in earlier)
    if handler is None:
        recovers = any(not each.body.find(ir.Raise) for each in attempt.handlers)
        return is_opening or (recovers and any(contact_in(repo, call) for call in earlier))
    is_sending = any(outside_call(repo, call) for call in earlier)
    is_request = is_sending or any(call.name == "send" for call in earlier)
    takes_any_request = is_request and any(dotted(each).endswith("RequestException") for each in handler.types)
    if not (catches_everything(handler) or takes_any_request or _is_last_to_fail(binding, attempt)):
        return False
    if is_opening or is_sending or takes_any_request:
        return True
    if any(isinstance(each, ir.Raise) for each in handler.body.statements) and not _loses_work(unset.use, handler):
        return False  # The function fails either way.
    is_first_step = (
        binding is attempt.body.statements[0]
        and len(earlier) == 1
        and (earlier[0].receiver is not None or isinstance(earlier[0].parent, ir.Await))
    )
    return (is_first_step and is_dereferenced(unset.use)) or contact_in(repo, binding) is not None


def _loses_work(use: Node, handler: ir.Catch) -> bool:
    """Whether the use is an argument of a step by which the handler records or undoes something."""
    step = unawaited(use.statement)
    return (
        step.statement.parent is handler.body
        and isinstance(step, ir.Call)
        and not is_logging(step)
        and not step.callee.contains(use)
    )


def _is_last_to_fail(binding: Node, attempt: ir.Try) -> bool:
    return not any(call.start >= binding.end and can_fail(call) for call in attempt.body.find(ir.Call))


def _falls_through(unset: Unset, attempt: ir.Try) -> bool:
    """A handler that can be meant for no later step ends by logging or assigning, and so plainly goes on."""
    if (later := unset.use.enclosing(ir.Catch)) and not later.contains(attempt):
        return False  # A second failure is needed too.
    going_on = (each for each in attempt.handlers if not any(each.body.find(kind) for kind in (ir.Return, ir.Raise)))
    endings = [last for handler in going_on for last in handler.body.statements[-1:]]
    goes_on = any(is_logging(last) or isinstance(last, ir.Assign) for last in endings)
    if _fails_either_way(unset.use) and not any(always_exits(each.body) for each in attempt.handlers):
        return False
    if all(_only_wraps(call) for call in attempt.body.find(ir.Call)):
        return False
    is_taken_for_none = is_tested(unset.use) and not unset.is_null
    return goes_on and (is_taken_for_none or _is_last_to_fail(unset.binding.site.statement, attempt))


def _only_wraps(call: ir.Call) -> bool:
    """`Range(bounds=bounds)`: a constructor that is handed finished parts by name, and so parses nothing."""
    are_finished = all(each.key and isinstance(each.value, ir.Name) for each in call.keywords)
    return call.name[:1].isupper() and bool(call.keywords) and are_finished and not call.args


def _fails_either_way(use: ir.Name) -> bool:
    """What follows needs the real value, so going on could only have led to another error."""
    variable = variable_of(use)
    reads = [each for each in variable.uses if each.start >= use.start and is_dereferenced(each)] if variable else []
    return any(conditions_at(each) == conditions_at(use) for each in reads[:1])
