"""Code that nothing else in the repository leads to. No guarantee can be hidden from it, so it is judged as written."""

from __future__ import annotations

from bughunt.concepts.queries.statements import Statement
from bughunt.concepts.scripts import is_one_off
from bughunt.facts.brevity import is_brief
from bughunt.facts.callers import MAX_FILES, mentions_in
from bughunt.facts.transactions.callers import named_function_at
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_PLAIN_SOURCES = 3


def stands_alone(repo: Repo, node: Node) -> bool:
    """Whether the code around the node is brief, is no script, and has no users that could vouch for it."""
    function = named_function_at(node)
    if is_one_off(node.module.path) or not is_brief(repo, node.scope):
        return False
    return function is None or is_unused(repo, function)


def is_plain_and_alone(repo: Repo, statement: Statement) -> bool:
    """One level over a few tables, in a `.sql` file or in code that stands alone."""
    if len(statement.selects) > 1 or any(len(each.sources) > _PLAIN_SOURCES for each in statement.selects):
        return False
    return stands_alone(repo, statement.query.node) if statement.query else not is_one_off(statement.node.module.path)


@memoised
def is_unused(repo: Repo, function: ir.Function, depth: int = 1) -> bool:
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
    return user is function or (depth > 0 and not user.decorators and is_unused(repo, user, depth - 1))
