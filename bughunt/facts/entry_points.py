"""Whether code runs on behalf of a request or a job, and so many times at once."""

from __future__ import annotations

from bughunt.concepts.routes.finder import route_around
from bughunt.concepts.scripts import is_one_off
from bughunt.core.limits import CALL_DEPTH
from bughunt.facts.transactions.callers import may_be_covered, named_function_at, possible_uses
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_HANDLER_PARAMS = frozenset({"job", "res", "req", "request"})
_STARTS_UP = frozenset({"main", "ready", "startup", "bootstrap", "create_app", "init_app"})


def serves_requests(repo: Repo, node: Node, depth: int = 1) -> bool:
    """Whether a route or a job's handler holds the node, or reaches it through at most `depth` calls."""
    return may_be_covered(repo, node, _is_in_handler, if_unknown=False, depth=depth)


def _is_in_handler(repo: Repo, node: Node) -> bool:
    functions = (each for each in node.ancestors() if isinstance(each, ir.Function))
    is_handed_one = any(param.name in _HANDLER_PARAMS for function in functions for param in function.params)
    return is_handed_one or route_around(repo, node) is not None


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
