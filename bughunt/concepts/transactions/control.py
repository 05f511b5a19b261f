"""The calls that begin and end a transaction, and what the models say of each library.

Roles of the topic "transactions":
- "scope": runs a `with` block, a decorated function or a callback in a transaction. Called with none of them, it
  begins one, unless `only = "with"`. `joins` and `retries` may be set on the call.
- "begin", "commit", "rollback", and "end" for a call that does either of the last two.
- "after-commit": puts its callback off until the commit.
- "hook": a decorator or call whose function runs inside the write that fires it; `events` narrows it.
- "exclusive": runs its callback under a lock.
- "save": writes a row object.

Keys of a library:
- `joins`: how a query gets into the transaction: "ambient", through its "handle", or by an "option".
- `ambient_with`: words whose presence in the repository makes `joins` "ambient".
- `everywhere`: settings that put every request in a transaction.
- `autocommits`: a statement outside a transaction is committed at once.
- `polices_blocks`: on any database, it raises for a lock outside a transaction or a query in a failed one.
- `survives_errors`: a failed statement leaves the transaction usable.
- `decorators`, `hooks`: the names of "scope" and "hook" functions that are used without a call.
- `open_with`, `defer_with`, `lock_with`: its spelling of each remedy.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from bughunt.concepts.queries.query import Query
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import libraries, model_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import catches_everything
from bughunt.syntax.shapes import dotted, string_of, user_of

TOPIC = "transactions"
ENDINGS = ("commit", "rollback", "end")
_STATEMENT = Pattern(
    r"\s*(?:(?P<savepoint>rollback\s+to|savepoint)\s.*|(?P<commit>commit)|(?P<rollback>rollback)"
    r"|(?P<begin>begin|start\s+transaction))(?:\s+(?:transaction|work|immediate|exclusive|isolation\s.*))?[\s;]*"
)
_DATABASE_ERROR = Pattern(
    r"Integrity|Violation|Database|DataError|Operational|Programming|psycopg|sqlite3|Postgres|SQLAlchemy"
)
_SWITCHES_ON = Pattern(r"autocommit\s*=\s*True")
_RUNS_TEXT = Pattern(r"query|exec|run|raw")
_NOT_A_CONNECTION = Pattern(r"(^c|cur|cursor|^res|response|span|file|stream)$")


def role_of(repo: Repo, call: ir.Call) -> str:
    """The call's role in the models, or that of the SQL it sends, which may also be "savepoint"; else ""."""
    text = string_of(call.args[0]) if call.args else None
    if text and len(text) < 80 and _RUNS_TEXT.search(call.name) and (statement := _STATEMENT.fullmatch(text)):
        return statement.lastgroup or ""
    model = model_of(repo, call, TOPIC)
    if model is None or (model.role == "commit" and call.args and not isinstance(call.args[0], ir.Function)):
        return ""  # A store's or a version control system's commit takes a message.
    user = user_of(call)[1]
    if model.role in ("scope", "begin") and isinstance(user, ir.Assign | ir.Block) and not model.get("only"):
        is_bare = all(isinstance(argument, ir.Record) for argument in call.args)
        is_pending = not call.is_python and isinstance(user, ir.Assign) and user is call.parent
        return "begin" if is_bare and not is_pending else model.role if model.role == "scope" else ""
    return "scope" if model.role == "begin" and isinstance(user, ir.With) else model.role


@memoised
def controls_in(repo: Repo, scope: ir.Scope, *roles: str) -> list[ir.Call]:
    """The function's own calls that have one of the roles."""
    return [call for call in scope.find(ir.Call) if role_of(repo, call) in roles]


class CommitCallback(NamedTuple):
    """`given` is what `node` puts off until the commit: a function defined beside it, or else its argument."""

    node: ir.Call
    given: Node


@found_at(ir.Call)
def commit_callbacks(repo: Repo, call: ir.Call) -> list[CommitCallback]:
    if not call.is_python or not call.args or role_of(repo, call) != "after-commit":
        return []
    sites = [each.site for each in reaching(call.args[0])] if isinstance(call.args[0], ir.Name) else []
    beside = (site for site in sites if isinstance(site, ir.Function) and site.scope is call.scope)
    return [CommitCallback(call, next(beside, call.args[0]))]


def is_deferred(repo: Repo, node: Node) -> bool:
    """Whether the node waits for the commit: it is in an after-commit callback, or the other arm of a test for one."""
    for holder in node.ancestors():
        if isinstance(holder, ir.Call) and role_of(repo, holder) == "after-commit" and node.scope is not holder.scope:
            return True
    branches = (call.enclosing(ir.If) for call in controls_in(repo, node.scope, "after-commit"))
    return any(branch and branch.start < node.start and _leaves_to(branch, node) for branch in branches)


def _leaves_to(branch: ir.If, node: Node) -> bool:
    return branch.contains(node) or bool(branch.find(ir.Return))


def trait_of(repo: Repo, library: str, key: str, default: Any = None) -> Any:
    """A key of the library's model in this topic. `library` is a model's name, such as a Query's."""
    return next((each.data.get(key, default) for each in libraries(repo, TOPIC) if each.name == library), default)


@memoised
def endings_in(repo: Repo, scope: ir.Scope) -> list[ir.Call]:
    """Calls that may finish a transaction: commits, rollbacks, helpers named for them, and closing the connection."""
    calls = scope.find(ir.Call, deep=True)
    return [call for call in calls if role_of(repo, call) in ENDINGS or _is_named_as_ending(call)]


def _is_named_as_ending(call: ir.Call) -> bool:
    if call.name in ("close", "end", "destroy", "putconn", "remove"):
        return not _NOT_A_CONNECTION.search(dotted(call.receiver))
    return "rollback" in call.name.lower() or (call.name == "release" and bool(call.args))


def catches_database_error(handler: ir.Catch) -> bool:
    return catches_everything(handler) or any(_DATABASE_ERROR.search(each.text) for each in handler.types)


def switches_autocommit_on(code: Node) -> bool:
    return bool(_SWITCHES_ON.search(code.text))


def autocommits(repo: Repo, query: Query) -> bool:
    """Whether the query is committed at once when no transaction is open. An awaited `$1` marks asyncpg."""
    node = query.node
    is_asyncpg = isinstance(node.parent, ir.Await) and query.sql is not None and "$1" in query.sql.filled()
    is_switched_on = node.function is not None and switches_autocommit_on(node.function)
    return bool(not node.is_python or is_asyncpg or is_switched_on or trait_of(repo, query.library, "autocommits"))
