"""Raw SQL. Real code wraps its client, so a call that is handed SQL is a query whatever its receiver."""

from __future__ import annotations

from bughunt.concepts.queries.query import Query
from bughunt.core.naming import words
from bughunt.resolve.calls import model_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.strings import Text, text_of
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call
from bughunt.syntax.sql.outline import HOLE, kind_and_table, looks_like_sql, takes_lock

TOPIC = "queries"
_RUNS_SQL = frozenset(
    {"execute", "executemany", "executescript", "exec", "query", "raw", "sql", "prepare", "unsafe"}
    | {"fetch", "fetchrow", "fetchval", "fetchone", "fetchall"}
)
_RUNS_SQL_ON_A_DATABASE = frozenset({"run", "get", "all", "one", "many", "any", "none", "each", "scalar", "scalars"})
_DATABASES = frozenset({"db", "database", "conn", "connection", "client", "pool", "session", "tx", "trx", "txn"})
_ONLY_HANDLES_TEXT = frozenset(
    {"print", "log", "debug", "info", "warn", "warning", "error", "exception", "trace", "format", "dedent", "join"}
    | {
        "append",
        "push",
        "replace",
        "startswith",
        "includes",
        "write",
        "compile",
        "sub",
        "t",
        "expect",
        "assert",
        "with",
    }
)
_SQL_KEYS = ("text", "sql", "query")
_BUILDERS = frozenset({"text", "SQL", "sql", "raw", "literal"})


def raw_query(repo: Repo, call: ir.Call) -> Query | None:
    for position, argument in enumerate([*call.args[:3], *(f.value for f in call.keywords if f.key in _SQL_KEYS)]):
        if (found := _statement_in(repo, call, argument)) and not _is_handed_on(call):
            return _query(repo, call, *found, params=call.args[position + 1 :])
    return None


def _statement_in(repo: Repo, call: ir.Call, argument: Node) -> tuple[Text, Node] | None:
    is_written_here = isinstance(argument, ir.Literal | ir.Template | ir.Op)
    if not (is_written_here or _is_named_for_sql(call)):
        return None
    if isinstance(argument, ir.Literal) and not (isinstance(argument.value, str) and looks_like_sql(argument.value)):
        return None
    if isinstance(argument, ir.Template | ir.Op) and not _is_named_for_sql(call) and not _opens_like_sql(argument):
        return None
    source = sql_source(repo, argument)
    text = text_of(repo, source)
    if not looks_like_sql(text.filled(HOLE)):
        return None
    is_shouted = text.filled().lstrip()[:4].isupper() and " " in text.filled().strip()
    is_query = _is_named_for_sql(call) or (
        is_shouted and _ONLY_HANDLES_TEXT.isdisjoint(words(call.name)) and not call.is_new
    )
    return (text, definition_of(repo, source)) if is_query else None


def _opens_like_sql(node: Node) -> bool:
    """Spares resolving the holes of every message and URL."""
    first: str | Node = node
    while isinstance(first, ir.Op | ir.Template):
        parts = first.parts if isinstance(first, ir.Template) else first.operands
        first = parts[0] if parts else ""
    opening = first.value if isinstance(first, ir.Literal) else first
    return isinstance(opening, str) and opening.lstrip()[:4] in ("SELE", "INSE", "UPDA", "DELE", "WITH")


def sql_source(repo: Repo, argument: Node) -> Node:
    """The string inside `text(…)`, sql`…` or `{ text: … }`."""
    definition = definition_of(repo, argument)
    if isinstance(definition, ir.Record):
        return next(filter(None, map(definition.get, _SQL_KEYS)), argument)
    while isinstance(definition, ir.Call):
        if definition.name in _BUILDERS and definition.args:
            return definition.args[0]
        if definition.name not in ("bindparams", "columns") or definition.receiver is None:
            break
        definition = definition.receiver
    return argument


def _is_named_for_sql(call: ir.Call) -> bool:
    name = words(call.name)
    if not _RUNS_SQL.isdisjoint(name):
        return name[0] != "use"  # A React hook such as `useQuery`.
    is_plain = not _RUNS_SQL_ON_A_DATABASE.isdisjoint(name[:1])
    return is_plain and not _DATABASES.isdisjoint(words(dotted(call.receiver))[-1:])


def _is_handed_on(call: ir.Call) -> bool:
    """A builder such as `text(…)` is a query only where its result is awaited or dropped."""
    if call.name not in _BUILDERS or isinstance(call.parent, ir.Await | ir.Block | ir.Return):
        return False
    follower = next_call(call)
    return not (follower and follower.name in ("execute", "then")) and not dotted(call.receiver).endswith("objects")


def _query(repo: Repo, call: ir.Call, text: Text, written_at: Node, params: list[Node]) -> Query:
    sql, model = text.filled(HOLE), model_of(repo, call, TOPIC)
    kind, table = kind_and_table(sql)
    query = Query(call, model.library.name if model else "", kind)
    query.table, query.handle, query.locks = table, call.receiver, takes_lock(sql)
    query.sql, query.sql_node = text, written_at
    query.params = [*params, *(field.value for field in call.keywords if field.key not in _SQL_KEYS)]
    query.rows = model.get("rows", "many") if model else "many"
    query.is_run = call.name != "prepare" or next_call(call) is not None
    return query
