"""Lowers an ORM chain to a Query.

Each entry of a model's `[steps]` may give its methods a `role`, the query's `kind`, and `rows` if they run it
(`continues` if the chain may still go on). `table`, `key`, `where`, `values` and `options` are positions of
arguments, negative from the end; the model's `options` table names the keys of that last record.
"""

from __future__ import annotations

from bughunt.concepts.queries.orm_chains import (
    Chain,
    Meaning,
    chain_at,
    is_model_name,
    is_own_setting,
    row_source,
    vocabulary,
)
from bughunt.concepts.queries.orm_clauses import FilterReader, sorts_in
from bughunt.concepts.queries.query import Query, Step
from bughunt.core.naming import words
from bughunt.resolve.constants import constant_of, options_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import Instance, bindings_of, definition_of, resolve
from bughunt.resolve.variables import reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, string_of, user_of

_EVALUATORS = frozenset({"list", "len", "set", "tuple", "sorted", "bool", "any", "sum", "dict", "enumerate"})
_SHARED_BY_MODELS = frozenset({"mixin", "base"})


def orm_query(repo: Repo, call: ir.Call) -> Query | None:
    """The query of which this call is the last step written in its expression."""
    if call.name not in vocabulary(repo, call.scope.home.language)[0] or not (chain := chain_at(repo, call)):
        return None
    if chain.calls[-1] is not call or not chain.meaning(call) or (not chain.has_ended and _goes_on(repo, chain, call)):
        return None
    query = lowered(repo, chain, call)
    if not query.is_run:
        query.is_run = _is_evaluated(chain, call)
        is_sliced = isinstance(call.parent, ir.Index) and call.parent.base is call  # No step can follow a slice.
        query.is_whole = query.is_whole and (query.is_run or is_sliced or _is_only_evaluated_later(chain, call))
    return query


@memoised
def query_held_by(repo: Repo, node: Node) -> Query | None:
    """The ORM query in a variable, or returned by a helper, with every step that may have been added so far."""
    chain = chain_at(repo, node)
    return lowered(repo, chain, node) if chain else None


def _goes_on(repo: Repo, chain: Chain, call: ir.Call) -> bool:
    user = call.parent
    if isinstance(user, ir.Call) and user.args[:1] == [call] and chain.meaning(user).get("role") == "send":
        return True
    is_result = call.is_python and chain.calls[0].name == "select"  # As in `(await session.execute(…)).all()`.
    follower = next_call(user_of(call)[0] if is_result else call)
    while follower and not chain.meaning(follower):
        follower = next_call(follower)
    return follower is not None


def _is_evaluated(chain: Chain, node: Node) -> bool:
    """Whether the lazy query is awaited, looped over or tested where it stands."""
    if chain.library.data.get("needs_running") or (chain.start and chain.start.get("builds")):
        return False
    user = node.parent
    if isinstance(user, ir.Index) and user.base is node:
        return not isinstance(user.key, ir.Op) or _is_evaluated(chain, user)
    if not node.is_python:
        follower = next_call(node)
        return isinstance(user, ir.Await | ir.Return) or (follower is not None and follower.name in ("then", "catch"))
    return isinstance(user, ir.Loop | ir.If | ir.Spread) or (isinstance(user, ir.Call) and user.name in _EVALUATORS)


def _is_only_evaluated_later(chain: Chain, call: ir.Call) -> bool:
    variable = variable_of(call.parent.target) if isinstance(call.parent, ir.Assign) else None
    return variable is not None and bool(variable.uses) and all(_is_evaluated(chain, use) for use in variable.uses)


def lowered(repo: Repo, chain: Chain, at: Node) -> Query:
    query = Query(chain.calls[-1], chain.library.name, "select")
    query.traits, query.is_whole, query.is_run = chain.library.data, chain.is_whole, False
    query.steps = [Step(chain.meaning(call).get("role", ""), call) for call in chain.calls]
    _read_start(repo, query, chain)
    for call in chain.calls:
        is_certain = (
            call.module is not at.module or at.contains(call) or call.scope is not at.scope or always_before(call, at)
        )
        _read_step(repo, query, call, chain, is_certain=is_certain)
    if query.table is None and query.model is not None:
        query.table = _table_name(repo, query.model)
    query.has_unread_filters |= not chain.is_whole
    return query


def _read_start(repo: Repo, query: Query, chain: Chain) -> None:
    first, start = chain.calls[0], chain.start
    receiver = first.receiver
    if start is None:
        query.model = receiver.base if isinstance(receiver, ir.Member) else None
    elif start.role == "row":
        query.row, loaded = receiver, row_source(repo, receiver)
        value = resolve(repo, receiver) if receiver else None
        if isinstance(value, Instance):
            query.table = value.of.name
        elif loaded and loaded.calls[0].start < first.start:
            source = lowered(repo, loaded, loaded.calls[-1])
            query.model, query.table = source.model, source.table
    elif start.get("names_model") == "member" and isinstance(receiver, ir.Member):
        holder = receiver.base
        query.model, query.table = receiver, receiver.name
        query.handle = holder.base if isinstance(holder, ir.Member) and holder.name == "query" else holder
    elif (
        (is_model_name(receiver) and not _is_session(receiver))
        or dotted(receiver) == "this"
        or (start.get("builds") and not first.args)
    ):
        query.model = receiver
    elif start.get("is_partial"):
        query.has_unread_filters = True
    else:
        query.handle = receiver or (None if start.get("builds") else first.callee)
        query.model = _repository_model(repo, first)
        *stem, last = words(dotted(receiver).rpartition(".")[2]) or ("",)
        if query.model is None and stem and last in ("repo", "repository"):
            query.table = "".join(map(str.capitalize, stem))


def _is_session(receiver: Node | None) -> bool:
    """SQLAlchemy's scoped session is spelled like a class."""
    return receiver is not None and receiver.is_python and dotted(receiver).endswith("Session")


def _repository_model(repo: Repo, call: ir.Call) -> Node | None:
    """The `User` of `getRepository(User)`, of `Repository<User>`, or of `manager.find(User, …)`."""
    if call.is_python or call.receiver is None:
        return None
    source = definition_of(repo, call.receiver)
    if isinstance(source, ir.Call) and source.name.endswith("Repository"):
        return next(filter(is_model_name, source.args), source.argument(0))
    for binding in bindings_of(repo, call.receiver):
        if binding.annotation and binding.annotation.name.endswith("Repository") and binding.annotation.args:
            return binding.annotation.args[0]
    return call.args[0] if call.args and isinstance(call.args[0], ir.Name) and is_model_name(call.args[0]) else None


def _table_name(repo: Repo, model: Node) -> str | None:
    if is_own_setting(model):
        return dotted(model)
    is_constant = not model.is_python and dotted(model).partition(".")[0].isupper()
    if isinstance(text := constant_of(repo, model) if is_constant else string_of(model), str):
        return text.partition(" ")[0].rpartition(".")[2]
    if isinstance(model, ir.TypeRef):
        return model.name
    if isinstance(model, ir.Name) and model.id in ("cls", "this", "self"):
        owner = model.enclosing(ir.Class, across_functions=True)
        return owner.name if owner and _SHARED_BY_MODELS.isdisjoint(words(owner.name)[-1:]) else None
    return dotted(model).rpartition(".")[2] if isinstance(model, ir.Name | ir.Member) else None


def _model_in(argument: Node) -> Node:
    """`User` in `User.id`, `func.count(User.id)` and `User(name=…)`, and for a variable that holds the last."""
    if isinstance(argument, ir.Name) and argument.is_python:
        values = [binding.value for binding in reaching(argument)]
        is_new_row = len(values) == 1 and isinstance(values[0], ir.Call) and is_model_name(values[0].callee)
        argument = values[0] if is_new_row and values[0] else argument
    if isinstance(argument, ir.Call):
        if argument.name[:1].isupper():
            return argument.callee
        return _model_in(argument.args[0]) if argument.args and dotted(argument.receiver).endswith("func") else argument
    is_column = isinstance(argument, ir.Member) and argument.is_python and argument.name[:1].islower()
    return argument.base if is_column and isinstance(argument, ir.Member) and is_model_name(argument.base) else argument


def _at(call: ir.Call, meaning: Meaning, key: str) -> Node | None:
    position = meaning.get(key)
    return call.args[position] if position is not None and -len(call.args) <= position < len(call.args) else None


def _read_step(repo: Repo, query: Query, call: ir.Call, chain: Chain, *, is_certain: bool) -> None:
    meaning = chain.meaning(call)
    role, is_first = meaning.get("role"), call is chain.calls[0]
    query.kind = meaning.get("kind", query.kind)
    names_table = role == "table" or (is_first and query.model is None and query.row is None)
    table = _at(call, meaning, "table") if names_table else None
    if table:
        query.model = _model_in(table)
    if "rows" in meaning and not (is_first and chain.start and chain.start.get("builds")):
        query.rows = query.rows if query.rows == "first" and meaning["rows"] == "many" else meaning["rows"]
        query.is_run = query.is_run or not meaning.get("continues") or is_first or role == "send"
    reader = FilterReader(
        repo, query, is_required=is_certain and not meaning.get("is_alternative"), negates=meaning.get("negates", False)
    )
    if role == "filter":
        query.conditions += [node for node in (*call.args, *call.keywords) if node is not table]
        if table:
            for condition in query.conditions:
                reader.read(condition)
        else:
            reader.read_call(call, meaning.get("operator"))
    elif role == "order":
        query.order += sorts_in(repo, _sort_arguments(repo, call, meaning))
    elif role in ("limit", "page"):
        query.limit = call.argument(0) or call
    elif role in ("handle", "send"):
        query.handle = call.argument(0) if role == "handle" else call.receiver
    if role in ("offset", "page") or (role == "send" and call.name == "paginate"):
        query.offset = call.argument(0) or call
    query.locks = query.locks or role == "lock"
    if key := _at(call, meaning, "key"):
        reader.add("id", "=", key, call)
    if where := _at(call, meaning, "where"):
        query.conditions.append(where)
        reader.read(where)
    if (values := _at(call, meaning, "values")) and values is not table:
        query.written |= options_of(repo, values).values
    if role == "values":
        options = query.traits.get("write_options", ())
        query.written |= {field.key: field.value for field in call.keywords if field.key and field.key not in options}
    if "options" in meaning:
        _read_options(repo, query, _at(call, meaning, "options"), reader)


def _sort_arguments(repo: Repo, call: ir.Call, meaning: Meaning) -> list[Node]:
    """Where a step `sorts_by_one`, a second name is taken for the direction, and sorts nothing."""
    second = constant_of(repo, call.argument(1)) if meaning.get("sorts_by_one") else None
    is_lost = isinstance(second, str) and second.lower().partition(" ")[0] not in ("asc", "desc")
    return call.args[:1] if is_lost else call.args


def _read_options(repo: Repo, query: Query, record: Node | None, reader: FilterReader) -> None:
    options = options_of(repo, record)
    given = {role: options.values[key] for role, key in query.traits["options"].items() if key in options.values}
    query.options |= options.values
    query.is_whole = query.is_whole and options.is_complete
    query.has_unread_filters |= not options.is_complete and "where" not in given
    query.limit, query.offset = given.get("limit"), given.get("offset")
    query.handle = given.get("handle", query.handle)
    query.locks = "lock" in given
    if "where" in given:
        query.conditions.append(given["where"])
        reader.read(given["where"])
    if "order" in given:
        query.order += sorts_in(repo, [given["order"]])
    if "values" in given:
        query.written |= options_of(repo, given["values"]).values
    if query.rows in ("first", "optional") and "rejectOnEmpty" in options.values:
        query.rows = "one"
