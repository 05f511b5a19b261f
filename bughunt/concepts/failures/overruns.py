"""Steps that still run after a branch has answered the request or called back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.failures.handlers import is_logging, is_tidying
from bughunt.concepts.failures.replies import Debt, Reply
from bughunt.concepts.failures.stakes import stake_of
from bughunt.concepts.failures.throwing import always_throws, is_in_idle_handler
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, conditions_at
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import dotted


class Overrun(NamedTuple):
    """`later` is a second reply or a write. `first_fault` is that too, unless a missing value is read on the way."""

    reply: Reply
    later: ir.Node
    first_fault: ir.Node


def overruns(repo: Repo, debt: Debt) -> Iterator[Overrun]:
    for reply in debt.replies:
        call = reply.call
        if not isinstance(call.parent, ir.Block) or call.parent is call.scope.body or is_in_idle_handler(call):
            continue
        if _passes_on(reply) and any(_passes_on(each) for each in debt.replies if each != reply and not each.is_error):
            continue
        steps = reach_after(
            call, until=lambda step: isinstance(step.parent, ir.If | ir.Switch) and not _exits_early(step)
        ).steps
        region = call.parent if always_exits(call.parent) else call.scope
        steps = [s for s in steps if s.start > call.start and region.contains(s) and not _is_in_handler(s, call)]
        if steps and always_throws(repo, steps[0]):
            continue
        if later := next((found for step in steps if (found := _harm(repo, debt, reply, step))), None):
            yield Overrun(reply, later, _read_of_the_missing(call, steps, later) or later)


def _passes_on(reply: Reply) -> bool:
    """Whether the very next statement of its block is a bare `next()`."""
    block = reply.call.parent
    statements = block.statements if isinstance(block, ir.Block) else ()
    following = next((each for each in statements if each.start >= reply.call.end), None)
    return isinstance(following, ir.Call) and following.name == "next" and not following.args


def _read_of_the_missing(reply: ir.Call, steps: list[ir.Node], later: ir.Node) -> ir.Node | None:
    """After `if (!plan)`, a `plan.id` throws before anything else can go wrong."""
    missing = [dotted(test) for test, holds in conditions_at(reply) if not holds and isinstance(test, ir.Name)][:1]
    reads = (each for step in steps if step.start <= later.start for each in step.find(ir.Member))
    return next((each for each in reads if [dotted(each.base)] == missing and not each.is_optional), None)


def _exits_early(test: ir.Node) -> bool:
    """A guard clause of its own, which a request that has been answered can pass like any other."""
    branch = test.parent
    is_guard = isinstance(branch, ir.If) and branch.otherwise is None and always_exits(branch.then)
    return is_guard and not any(each in test.text for each in ("headersSent", "writableEnded", "reply.sent"))


def _is_in_handler(step: ir.Node, reply: ir.Node) -> bool:
    handler = step.enclosing(ir.Catch)
    return handler is not None and not handler.contains(reply)


def _harm(repo: Repo, debt: Debt, first: Reply, step: ir.Node) -> ir.Node | None:
    if (branch := step.enclosing(ir.If)) and not branch.contains(first.call):
        return None
    again = next((each.call for each in debt.replies if step.contains(each.call)), None)
    if again and debt.kind != "promise" and again.name != "end":
        return again
    calls = (
        [call for call in step.find(ir.Call) if not (is_logging(call) or is_tidying(call))] if first.is_error else []
    )
    return next((call for call in calls if _writes(repo, call)), None)


def _writes(repo: Repo, call: ir.Call) -> bool:
    """A `destroy` that is told which rows is no tidying up."""
    if call.name == "destroy" and isinstance(call.argument(0), ir.Record):
        return True
    stake = stake_of(repo, call)
    return stake is not None and stake.kind == "write"
