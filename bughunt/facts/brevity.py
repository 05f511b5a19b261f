"""Whether a function can be taken in whole. A long one tends to hold guarantees that no rule can see."""

from bughunt.concepts.routes.inputs import client_values_in
from bughunt.facts.callers import callers_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir

_MOST_STATEMENTS = 8


@memoised
def is_brief(repo: Repo, scope: ir.Scope) -> bool:
    """A callback counts with the function that it is written in."""
    if isinstance(scope.parent, ir.Call) and scope.function:
        return is_brief(repo, scope.function)
    statements = (each for block in scope.find(ir.Block) for each in block.statements)
    return sum(not isinstance(each, ir.Import | ir.Class | ir.Function) for each in statements) <= _MOST_STATEMENTS


@memoised
def takes_any_input(repo: Repo, scope: ir.Scope) -> bool:
    """Whether it is brief, and either no other file uses it or a caller hands it a client's value.

    Otherwise the project's own code chooses its input, and mostly chooses what works.
    """
    if isinstance(scope.parent, ir.Call) and scope.function:
        return takes_any_input(repo, scope.function)
    if not is_brief(repo, scope):
        return False
    if not isinstance(scope, ir.Function) or not scope.name:
        return True
    if set(repo.mentioning(scope.name, scope.home.language)) <= {scope.home.path}:
        return True
    given = (each for call in callers_of(repo, scope) or () for each in (*call.args, *call.keywords))
    return any(client_values_in(repo, each) for each in given)
