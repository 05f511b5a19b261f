"""Raw SQL. Real code wraps its client, so a call that is handed SQL is a query whatever its receiver.

A driver's model adds what is known of it. It names its `dialect`, and the styles of `placeholders` that it knows.
`drivers.py` describes the keys that say how it binds values.
`can_rename_columns` says that an option turns the names of a result's columns into another case.
A call with the role "send" takes SQL, and one with the role "call_routine" takes a stored function's name. Their keys:

- `rows`: as `Query.rows`.
- `result`: what the call gives: "rows", a "row", a "value", a "result" with `.rows`, a "pair" that starts with the
  rows, or a "cursor". The `[fetches]` table has `rows` and `result` for the methods that read from a cursor.
- `binds`: how values are passed: "packed" in one list or record (the default), "spread", "keywords" or "many".
- `validates`: whether the last argument is a zod schema for each row.
"""

from __future__ import annotations

from collections.abc import Mapping

from bughunt.concepts.queries.blocks import TOPIC, BlockReference, block_reference
from bughunt.concepts.queries.query import Query
from bughunt.core.naming import words
from bughunt.models.library import CallModel
from bughunt.resolve.calls import libraries, model_of, models_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.strings import Text, text_of
from bughunt.resolve.values import definition_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.flow import can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, string_of, user_of
from bughunt.syntax.sql.outline import HOLE, kind_and_table, looks_like_sql, misspelt_verb, takes_lock

_RUNS_SQL = frozenset(
    {"execute", "executemany", "executescript", "exec", "query", "raw", "sql", "prepare", "unsafe"}
    | {"fetch", "fetchrow", "fetchval", "fetchone", "fetchall"}
)
_RUNS_SQL_ON_A_DATABASE = frozenset({"run", "get", "all", "one", "many", "any", "none", "each", "scalar", "scalars"})
_DATABASES = frozenset({"db", "database", "conn", "connection", "client", "pool", "session", "tx", "trx", "txn"})
_ONLY_HANDLES_TEXT = frozenset(
    {"print", "log", "debug", "info", "warn", "warning", "error", "exception", "trace", "format", "dedent", "join"}
    | {"append", "push", "replace", "startswith", "includes", "write", "compile", "sub", "t", "expect", "assert"}
    | {"with"}
)
_HOLDS_BLOCKS = frozenset({"sql", "queries", "query"})
_SHOUTED = ("SELECT ", "INSERT INTO ", "UPDATE ", "DELETE FROM ")
_TAKES_SUBQUERY = frozenset({"where", "select", "having", "order", "join", "extra", "subquery", "exists", "literal"})
_SQL_KEYS = ("text", "sql", "query")
_BUILDERS = frozenset({"text", "SQL", "sql", "raw", "literal"})


def raw_query(repo: Repo, call: ir.Call) -> Query | None:
    reference = block_named_by(repo, call)
    if reference and reference.block and reference.block.statements:
        return _block_query(repo, call, reference, reference.block.body)
    if call.name.startswith("call") and (model := model_of(repo, call, TOPIC)) and model.role == "call_routine":
        return _routine_call(call, model)
    for position, argument in enumerate([*call.args[:3], *(f.value for f in call.keywords if f.key in _SQL_KEYS)]):
        if (found := _statement_in(repo, call, argument)) and not _is_handed_on(call):
            return _query(repo, call, *found, params=call.args[position + 1 :])
    return None


def block_named_by(repo: Repo, call: ir.Call) -> BlockReference | None:
    """The named block that a call is handed or, where blocks are methods, that it is."""
    if call.is_python:
        holder = call.receiver if call.args and isinstance(call.receiver, ir.Name | ir.Member) else None
        is_likely = holder and (
            not _HOLDS_BLOCKS.isdisjoint(words(dotted(holder))[-1:]) or _imports_blocks(repo, call.module)
        )
        return block_reference(repo, call.callee) if is_likely else None
    is_sender = is_named_for_sql(call)
    for argument in call.args[:2]:
        if is_sender and isinstance(argument, ir.Name):
            argument = definition_of(repo, argument)
        is_member = isinstance(argument, ir.Member | ir.Index) and isinstance(argument.base, ir.Name)
        if (
            is_member
            and (is_sender or dotted(argument).startswith("sql."))
            and (found := block_reference(repo, argument))
        ):
            return found
    return None


@memoised
def _imports_blocks(repo: Repo, module: ir.Module) -> bool:
    loaders = (library for library in libraries(repo, TOPIC) if "endings" in library.data)
    return any(package.encode() in module.source for library in loaders for package in library.packages)


def _block_query(repo: Repo, call: ir.Call, reference: BlockReference, body: Node) -> Query:
    runs = reference.loader.get("runs")
    position = next((index for index, argument in enumerate(call.args) if argument is reference.node), 0)
    query = _query(repo, call, Text((body.text,)), body, params=call.args[position + 1 :])
    query.library = reference.loader.library.name
    if runs and reference.block:
        query.rows, query.handle = (
            reference.loader.library.data["endings"].get(reference.block.ending, "many"),
            call.args[0],
        )
    elif position:
        query.handle = call.args[0]
    return query


def _routine_call(call: ir.Call, model: CallModel) -> Query | None:
    """What a stored function does is not known, so its call is of the kind "other"."""
    if (name := string_of(call.argument(0))) is None:
        return None
    query = Query(call, model.library.name, "other")
    query.sql, query.sql_node, query.params = Text((f"CALL {name}()",)), call.args[0], call.args[1:]
    query.table, query.handle, query.rows = name, call.receiver, model.get("rows", "many")
    return query


def _driver_model(repo: Repo, call: ir.Call) -> CallModel | None:
    return next((model for model in models_of(repo, call, TOPIC) if "placeholders" in model.library.data), None)


@memoised
def traits_of(repo: Repo, table: str, key: str) -> frozenset[str]:
    """The names that the models list under one key of a table such as `[schemas]`."""
    return frozenset(name for library in libraries(repo, TOPIC) for name in library.data.get(table, {}).get(key, ()))


def sender_model(repo: Repo, query: Query) -> CallModel | None:
    """What the driver's model says of the call that sends a raw query."""
    model = _driver_model(repo, query.node)
    if model and model.role == "send":
        return model
    reference = block_named_by(repo, query.node) if query.node.is_python else None
    return reference.loader if reference else None


@memoised
def fetch_of(repo: Repo, call: ir.Call) -> tuple[ir.Call, Mapping[str, str]] | None:
    """The call that reads the rows from the cursor or statement that `call` ran, with its entry in `[fetches]`."""
    fetches = _fetches(repo, call.module.language)
    value, user = user_of(call)
    if follower := next_call(value):
        return (follower, fetches[follower.name]) if follower.name in fetches else None
    holder = user.target if isinstance(user, ir.Assign | ir.With) and user.target else call.receiver
    if not call.is_python or holder is None:
        return None
    for later in _calls_by_receiver(repo, call.scope).get(dotted(holder), ()):
        if later.start >= call.end and can_follow(call, later):
            if later.name in fetches:
                return later, fetches[later.name]
            if is_named_for_sql(later):
                break
    return None


@memoised
def _fetches(repo: Repo, language: Language) -> dict[str, Mapping[str, str]]:
    tables = (library.data.get("fetches", {}) for library in libraries(repo, TOPIC) if library.language is language)
    return {method: entry for table in tables for method, entry in table.items()}


@memoised
def _calls_by_receiver(repo: Repo, scope: ir.Scope) -> dict[str, list[ir.Call]]:
    grouped: dict[str, list[ir.Call]] = {}
    for call in scope.find(ir.Call):
        grouped.setdefault(dotted(call.receiver), []).append(call)
    return grouped


def _statement_in(repo: Repo, call: ir.Call, argument: Node) -> tuple[Text, Node] | None:
    is_written_here = isinstance(argument, ir.Literal | ir.Template | ir.Op)
    if not (is_written_here or is_named_for_sql(call)):
        return None
    if isinstance(argument, ir.Literal) and not (isinstance(argument.value, str) and _is_sql(call, argument.value)):
        return None
    if isinstance(argument, ir.Template | ir.Op) and not is_named_for_sql(call) and not _opens_like_sql(argument):
        return None
    source = sql_source(repo, argument)
    holder = source.parent
    is_bound = isinstance(holder, ir.Call) and holder.is_tagged
    # A tag binds its holes as values, so not even a constant becomes part of the SQL.
    text = Text(tuple(source.parts)) if is_bound and isinstance(source, ir.Template) else text_of(repo, source)
    if not _is_sql(call, text.filled(HOLE)):
        return None
    is_shouted = text.filled().lstrip()[:4].isupper() and " " in text.filled().strip()
    is_query = is_named_for_sql(call) or (
        is_shouted and _ONLY_HANDLES_TEXT.isdisjoint(words(call.name)) and not call.is_new
    )
    return (text, definition_of(repo, source)) if is_query else None


def _is_sql(call: ir.Call, text: str) -> bool:
    """What `execute` or `query` is given counts even when a slip has spoiled its form."""
    is_sender = call.name in ("execute", "query")
    return looks_like_sql(text) or (is_sender and (text.lstrip().startswith(_SHOUTED) or bool(misspelt_verb(text))))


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


def is_named_for_sql(call: ir.Call) -> bool:
    name = words(call.name)
    if not _RUNS_SQL.isdisjoint(name):
        return name[0] != "use"  # A React hook such as `useQuery`.
    is_plain = not _RUNS_SQL_ON_A_DATABASE.isdisjoint(name[:1])
    return is_plain and not _DATABASES.isdisjoint(words(dotted(call.receiver))[-1:])


def _is_handed_on(call: ir.Call) -> bool:
    """A builder such as `text(…)` is a query only where its result is awaited, gathered or dropped."""
    name = words(call.name)
    if call.name in ("RawSQL", "addCommonTableExpression") or (
        not _TAKES_SUBQUERY.isdisjoint(name) and ("raw" in name or not is_named_for_sql(call))
    ):
        return not isinstance(call.parent, ir.Await) or call.name != "select"  # A piece of an ORM's query.
    if call.name not in _BUILDERS or isinstance(call.parent, ir.Await | ir.Block | ir.Return):
        return False
    gatherer = call.parent.parent if isinstance(call.parent, ir.List) else None
    if isinstance(gatherer, ir.Call) and dotted(gatherer.receiver) == "Promise":
        return False
    follower = next_call(call)
    return not (follower and follower.name in ("execute", "then")) and not dotted(call.receiver).endswith("objects")


def _query(repo: Repo, call: ir.Call, text: Text, written_at: Node, params: list[Node]) -> Query:
    sql, model = text.filled(HOLE), _driver_model(repo, call)
    kind, table = kind_and_table(sql)
    query = Query(call, model.library.name if model else "", kind)
    query.table, query.handle, query.locks = table, call.receiver, takes_lock(sql)
    query.sql, query.sql_node = text, written_at
    query.params = [*params, *(field.value for field in call.keywords if field.key not in _SQL_KEYS)]
    fetch = fetch_of(repo, call)
    query.rows = fetch[1]["rows"] if fetch else model.get("rows", "many") if model else "many"
    query.is_run = call.name != "prepare" or next_call(call) is not None
    return query
