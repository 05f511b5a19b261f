"""Whether the work that a loop starts for each item was meant to be waited for."""

from __future__ import annotations

from bughunt.concepts.asynchrony.batches import Batch
from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.failures.contacts import contact_in
from bughunt.concepts.failures.stakes import stake_of
from bughunt.concepts.failures.throwing import is_contained
from bughunt.concepts.scripts import is_one_off, is_script
from bughunt.facts.callers import callers_of
from bughunt.resolve.mutation import GROWS
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import root_of


def is_meant_to_wait(repo: Repo, batch: Batch) -> bool:
    """Whether the code shows its wish to wait: by an `await` around the work, or by `async` on the callback."""
    node, callback = batch.node, batch.callback
    if runs_in_browser(repo, node.module) or is_script(node.module):
        return False
    if node.is_python or batch.fate in ("awaited", "nested", "unlisted"):
        return True
    if callback is None or not callback.is_async or callback.parent is not node:
        return False
    if batch.fate != "dropped":
        return True
    if node.function is None or is_one_off(node.module.path):
        return False
    if node.function.is_async and is_read_early(callback):
        return True
    refuses = any(not is_contained(each) for each in callback.find(ir.Raise))
    can_fail = refuses or _writes(repo, callback) or contact_in(repo, callback) is not None
    return can_fail and _is_counted_on(repo, node)


def is_read_early(callback: ir.Function) -> bool:
    """Whether, once it has waited, it sets a variable that the code after it reads."""
    waited = min((each.end for each in callback.find(ir.Await)), default=callback.end)
    targets = [each.target for each in callback.find(ir.Assign) if each.end >= waited]
    growing = (each for each in callback.find(ir.Call) if each.name in GROWS and each.end >= waited)
    targets += filter(None, (each.receiver for each in growing))
    variables = filter(None, (variable_of(root_of(each)) for each in targets))
    return any(use.scope is callback.function and use.start >= callback.end for each in variables for use in each.uses)


def _writes(repo: Repo, callback: ir.Function) -> bool:
    """Whether it changes stored data itself, and lets the failure out."""
    calls = (each.value for each in callback.find(ir.Await) if not is_contained(each))
    stakes = (stake_of(repo, each) for each in calls if isinstance(each, ir.Call))
    return any(stake and stake.kind == "write" for stake in stakes)


def _is_counted_on(repo: Repo, work: ir.Node) -> bool:
    """By a later step, or by a caller that waits for the function."""
    if work.function is None or reach_after(work, until=lambda step: False).steps:
        return True
    callers = callers_of(repo, work.function)
    return not callers or not all(isinstance(each.parent, ir.Block) for each in callers)
