"""Whether a function can be judged by itself. A long or well-used one tends to rest on guarantees out of sight."""

from bughunt.concepts.routes.inputs import client_values_in
from bughunt.facts.callers import callers_of, is_named_only_in_its_file, mentions_in
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir

_MOST_STATEMENTS = 8
_FEW_FUNCTIONS = 10


@memoised
def is_brief(repo: Repo, scope: ir.Scope) -> bool:
    """A callback counts with the function that it is written in."""
    if isinstance(scope.parent, ir.Call) and scope.function:
        return is_brief(repo, scope.function)
    statements = (each for block in scope.find(ir.Block) for each in block.statements)
    return sum(not isinstance(each, ir.Import | ir.Class | ir.Function) for each in statements) <= _MOST_STATEMENTS


@memoised
def takes_any_input(repo: Repo, scope: ir.Scope) -> bool:
    """Whether it is brief, and either nothing uses it yet or a caller hands it a client's value.

    Otherwise the project's own code chooses its input, and mostly chooses what works.
    """
    if isinstance(scope.parent, ir.Call) and scope.function:
        return takes_any_input(repo, scope.function)
    if not is_brief(repo, scope):
        return False
    if not isinstance(scope, ir.Function) or not scope.name or _stands_alone(repo, scope):
        return True
    given = (each for call in callers_of(repo, scope) or () for each in (*call.args, *call.keywords))
    return any(client_values_in(repo, each) for each in given)


def _stands_alone(repo: Repo, function: ir.Function) -> bool:
    """In a small file its callers are in plain sight, and are no guide to those that will come."""
    module = function.module
    is_small = len(module.find(ir.Function, deep=True)) <= _FEW_FUNCTIONS
    is_unused = not function.decorators and not any(mentions_in(module, function.name))
    return (is_small or is_unused) and is_named_only_in_its_file(repo, function)
