"""Whether the failure or the branch that leaves a variable unset is one that really happens."""

from __future__ import annotations

from bughunt.concepts.failures.contacts import contact_in
from bughunt.concepts.failures.handlers import is_logging
from bughunt.concepts.failures.unset import Unset
from bughunt.core.naming import words
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import catches_everything
from bughunt.syntax.shapes import dotted

_OPENS = frozenset({"connect", "connection", "acquire"})


def is_shown_to_happen(repo: Repo, unset: Unset) -> bool:
    """After an `if`, the branch that goes round the assignment is too often one that callers rule out."""
    cause, use = unset.cause, unset.use
    tests = (each.test for each in conditions_at(use) if each.test.start >= cause.end and not each.test.contains(use))
    if any(_stands_over(test, use) for test in tests):
        return False  # It may hold only where the variable is set.
    if isinstance(cause, ir.If):
        return cause.contains(use)
    attempt = cause.enclosing(ir.Try)
    if attempt is None:
        return False
    return _fails_early(repo, unset, attempt) if attempt.contains(use) else _falls_through(unset, attempt)


def _stands_over(test: Node, use: Node) -> bool:
    """As opposed to an early exit, which is mostly about something else."""
    is_own = any(name.id == dotted(use) for name in test.find(ir.Name))
    return test.statement.contains(use) and not is_own


def _fails_early(repo: Repo, unset: Unset, attempt: ir.Try) -> bool:
    """A step up to the assignment makes contact, and its failure is sure to reach the use."""
    handler = unset.use.enclosing(ir.Catch)
    end = unset.binding.site.statement.end
    if handler and not catches_everything(handler) and attempt.body.statements[-1].end > end:
        return False
    earlier = [call for call in attempt.body.find(ir.Call) if call.start < end]
    return any(not _OPENS.isdisjoint(words(call.name)) or contact_in(repo, call) for call in earlier)


def _falls_through(unset: Unset, attempt: ir.Try) -> bool:
    """A handler that can be meant for no later step ends by logging, and so plainly lets the function go on."""
    endings = [last for handler in attempt.handlers for last in handler.body.statements[-1:]]
    is_meant_for_it = attempt.body.statements[-1].end <= unset.binding.site.statement.end
    return is_meant_for_it and any(map(is_logging, endings)) and not any(h.body.find(ir.If) for h in attempt.handlers)
