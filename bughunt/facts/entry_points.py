"""Whether code runs on behalf of a request or a job, and so many times at once."""

from __future__ import annotations

from bughunt.concepts.routes.finder import route_around
from bughunt.facts.transactions.callers import may_be_covered, named_function_at, possible_uses
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_HANDLER_PARAMS = frozenset({"job", "res", "req", "request"})


def serves_requests(repo: Repo, node: Node, depth: int = 1) -> bool:
    """Whether a route or a job's handler holds the node, or reaches it through at most `depth` calls."""
    return may_be_covered(repo, node, _is_in_handler, if_unknown=False, depth=depth)


def has_no_callers(repo: Repo, node: Node) -> bool:
    """Whether nothing in the repository uses the function around the node, so that it is an entry point itself."""
    function = named_function_at(node)
    return function is None or possible_uses(repo, function) == []


def _is_in_handler(repo: Repo, node: Node) -> bool:
    functions = (each for each in node.ancestors() if isinstance(each, ir.Function))
    is_handed_one = any(param.name in _HANDLER_PARAMS for function in functions for param in function.params)
    return is_handed_one or route_around(repo, node) is not None
