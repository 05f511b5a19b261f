"""Code that nothing else in the repository leads to. No guarantee can be hidden from it, so it is judged as written."""

from __future__ import annotations

from bughunt.concepts.routes.finder import route_of
from bughunt.concepts.scripts import is_one_off
from bughunt.facts.brevity import is_brief
from bughunt.facts.callers import MAX_FILES, mentions_in
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.transactions.callers import named_function_at
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.syntax import ir
from bughunt.syntax.ir import Node


def stands_alone(repo: Repo, node: Node) -> bool:
    """Whether the code around the node is brief, is in full sight, and has no users yet that could vouch for it."""
    function = named_function_at(node)
    is_open = is_brief(repo, node.scope) and not is_one_off(node.module.path) and is_in_full_sight(repo, node)
    return is_open and (function is None or _is_unused(repo, function))


def awaits_callers(repo: Repo, function: ir.Function) -> bool:
    """Whether it is unused because it is new, so that it has to take any input."""
    return is_in_full_sight(repo, function.body) and _is_unused(repo, function)


def is_left_over(repo: Repo, node: Node) -> bool:
    """Whether a scan of a grown project finds the function around the node unused. Nobody mends such code."""
    function = named_function_at(node)
    if function is None or repo.before or route_of(repo, function) or is_in_full_sight(repo, node):
        return False
    return _is_unused(repo, function)


@memoised
def _is_unused(repo: Repo, function: ir.Function, depth: int = 1) -> bool:
    """Whether a named function is at most exported, or called by code of its own file that is unused in turn."""
    name, home = function.name, function.module
    paths = repo.mentioning(name, home.language) if name else []
    if not name or len(paths) > MAX_FILES:
        return False
    modules = [home, *filter(None, (repo.module(path) for path in paths if path != home.path))]
    mentions = (node for module in modules for node in mentions_in(module, name))
    return all(_leads_nowhere(repo, node, function, depth) for node in mentions)


def _leads_nowhere(repo: Repo, mention: Node, function: ir.Function, depth: int) -> bool:
    meant, user = resolve(repo, mention), mention.function
    if isinstance(meant, ir.Function) and meant is not function:
        return not (function.owner and function.owner.bases)  # A namesake, unless this overrides it.
    if mention.module is not function.module:
        return False
    if user is None:
        return not (isinstance(mention.parent, ir.Call) and mention in mention.parent.args)
    return user is function or (depth > 0 and not user.decorators and _is_unused(repo, user, depth - 1))
