"""Whether a running service can reach a piece of code, as opposed to its scripts and its start-up."""

from __future__ import annotations

from bughunt.concepts.scripts import is_one_off
from bughunt.core.limits import CALL_DEPTH
from bughunt.facts.transactions.callers import named_function_at, possible_uses
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_STARTS_UP = frozenset({"main", "ready", "startup", "bootstrap", "create_app", "init_app"})


def is_off_duty(repo: Repo, node: Node, depth: int = CALL_DEPTH) -> bool:
    """Whether every way to the node starts in a script, at start-up, or in a plain function that nothing uses."""
    if node.function is None or is_one_off(node.module.path):
        return True
    function = named_function_at(node)
    return function is not None and depth > 0 and _has_no_live_use(repo, function, depth)


@memoised
def _has_no_live_use(repo: Repo, function: ir.Function, depth: int) -> bool:
    if function.name in _STARTS_UP:
        return True
    if function.decorators or (function.owner and function.owner.bases):
        return False  # A framework or a base class may call it.
    uses = possible_uses(repo, function)
    if uses is None or (not uses and (function.owner or _is_named_elsewhere(repo, function))):
        return False
    return all(_is_called(use) and is_off_duty(repo, use, depth - 1) for use in uses)


def _is_called(use: Node) -> bool:
    """A function that is only handed over, say to a router, runs later."""
    return isinstance(use.parent, ir.Call) and use.parent.callee is use


def _is_named_elsewhere(repo: Repo, function: ir.Function) -> bool:
    """In a setting's dotted path, or by an import that renames it."""
    return len(repo.mentioning(function.name, function.module.language)) > 1
