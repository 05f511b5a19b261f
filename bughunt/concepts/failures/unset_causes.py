"""Whether the failure or the branch that leaves a variable unset is one that really happens."""

from __future__ import annotations

from bughunt.concepts.asynchrony.uses import is_tested
from bughunt.concepts.failures.contacts import contact_in
from bughunt.concepts.failures.throwing import guarding_try, is_contained
from bughunt.concepts.failures.unset import Unset
from bughunt.concepts.routes.inputs import client_input_in
from bughunt.core.naming import words
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at, implied_by
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, unawaited

_OPENS = frozenset({"connect", "connection", "acquire"})


def is_shown_to_happen(repo: Repo, unset: Unset) -> bool:
    cause, use = unset.cause, unset.use
    tests = (each.test for each in conditions_at(use) if each.test.start >= cause.end and not each.test.contains(use))
    if any(_stands_over(test, use) for test in tests):
        return False  # It may hold only where the variable is set.
    if isinstance(cause, ir.Call):
        attempt = cause.enclosing(ir.Try)
        return attempt is not None and _is_expected_failure(repo, unset, attempt)
    if (guard := guarding_try(unset.use)) and is_contained(unset.use) and not guard.body.contains(cause):
        return False
    if dotted(cause.test.operands[0] if isinstance(cause.test, ir.Op) else cause.test).rpartition(".")[2].isupper():
        return False  # A constant or a setting, which may never change.
    is_written = unset.holds or cause.otherwise is not None or cause.contains(unset.use)
    is_flag = not unset.is_null and is_tested(unset.use)
    return is_written or is_flag or _is_about_absence(repo, cause.test)


def _stands_over(test: Node, use: Node) -> bool:
    """As opposed to an early exit, which is mostly about something else."""
    is_own = any(name.id == dotted(use) for name in test.find(ir.Name))
    return test.statement.contains(use) and not is_own


def _is_expected_failure(repo: Repo, unset: Unset, attempt: ir.Try) -> bool:
    """A step up to the assignment makes contact, or a handler that asks no questions can be meant for no later one."""
    assignment = unset.binding.site.statement
    earlier = [call for call in attempt.body.find(ir.Call) if call.start < assignment.end]
    if any(not _OPENS.isdisjoint(words(call.name)) for call in earlier):
        return True
    is_choosy = any(map(_picks_errors, attempt.handlers))
    if attempt.handlers and attempt.body.statements[-1].end <= assignment.end and not is_choosy:
        return True
    is_handled_here = attempt.contains(unset.use) or not is_choosy
    return is_handled_here and any(contact_in(repo, call) for call in earlier)


def _picks_errors(handler: ir.Catch) -> bool:
    """Whether it leaves in some cases, by a test. Those may be all that ever arrive."""
    if any(each.find(ir.Return) for each in handler.body.find(ir.If)):
        return True
    branches = (each for each in handler.body.find(ir.If) if each.find(ir.Raise))
    return any(name.id == dotted(handler.target) for each in branches for name in each.test.find(ir.Name))


def _is_about_absence(repo: Repo, test: Node) -> bool:
    """`if row` after a look-up, a test of the client's input, or the branch that supplies what is missing."""
    if isinstance(test, ir.Op) and test.operator == "or":
        return all(_is_about_absence(repo, each) or isinstance(each, ir.Op) for each in test.operands)
    for part, holds in implied_by(test, True):
        subject = part
        if isinstance(part, ir.Op) and part.operator in ("==", "!=") and is_null(part.operands[1]):
            subject, holds = part.operands[0], holds == (part.operator == "!=")
        values = [each.value for each in reaching(subject)] if isinstance(subject, ir.Name) else []
        is_looked_up = bool(values) and all(each and isinstance(unawaited(each), ir.Call) for each in values)
        if not holds or is_looked_up or (not isinstance(subject, ir.Op) and client_input_in(repo, subject)):
            return True
    return False
