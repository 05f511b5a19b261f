"""Proof that the running service gets to a piece of code: a chain of uses from a request, a job or a plug-in."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.processes.tasks import task_decorator
from bughunt.concepts.routes.finder import route_of
from bughunt.concepts.scripts import is_one_off
from bughunt.facts.transactions.callers import possible_uses
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import lineage, member_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_DEPTH = 4


class Waiter(NamedTuple):
    """`kind` is "request", "job", or "plug-in" for a function that is reached through a base class or a table."""

    function: ir.Function
    kind: str


def waiter_of(repo: Repo, node: Node, depth: int = _DEPTH) -> Waiter | None:
    functions = [each for each in node.ancestors() if isinstance(each, ir.Function)]
    if not functions or is_one_off(node.module.path):
        return None
    entries = (Waiter(each, kind) for each in functions if (kind := _entry_kind(repo, each)))
    return next(entries, None) or _waiter_above(repo, functions[-1], depth)


def _entry_kind(repo: Repo, function: ir.Function) -> str:
    if task_decorator(repo, function):
        return "job"
    is_view_method = function.owner and function.owner.bases and any(p.name == "request" for p in function.params)
    return "request" if is_view_method or route_of(repo, function) else ""


@memoised
def _waiter_above(repo: Repo, function: ir.Function, depth: int) -> Waiter | None:
    for use in (depth and possible_uses(repo, function)) or ():
        if not function.contains(use) or use.module is not function.module:
            is_called = isinstance(use.parent, ir.Call) and use.parent.callee is use
            if waiter := waiter_of(repo, use, depth - 1):
                return waiter if is_called else Waiter(function, "plug-in")
    bases = lineage(repo, function.owner)[1:] if function.owner and not function.name.startswith("__") else []
    overrides = any(isinstance(member_of(repo, base, function.name), ir.Function) for base in bases)
    return Waiter(function, "plug-in") if overrides else None
