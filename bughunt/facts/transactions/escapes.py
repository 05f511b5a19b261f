"""Queries that run while a transaction is open, but on another connection."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.query import Query
from bughunt.concepts.transactions.control import controls_in, trait_of
from bughunt.concepts.transactions.regions import Transaction, transaction_at
from bughunt.concepts.transactions.writes import is_same_table, write_of
from bughunt.core.naming import words
from bughunt.facts.summaries import Effect, calls_run_by, effects_of
from bughunt.facts.transactions.commits import opened_here
from bughunt.facts.transactions.contents import always_happens, calls_in, writing_calls_in
from bughunt.facts.transactions.joining import is_detached, is_pool, is_shared, joins_ambiently
from bughunt.facts.transactions.optional_handles import query_as_called
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import is_parameter, reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before
from bughunt.syntax.shapes import dotted, next_call, unawaited

_ROW_WRITES = {"update": "update", "save": "update", "destroy": "delete"}
_NOT_MODELS = frozenset({"service", "repo", "repository", "dao", "manager", "helper", "controller", "store", "utils"})


class Escape(NamedTuple):
    """`held` is an earlier write or lock of the transaction on the same table."""

    effect: Effect[Query]
    held: Effect[Query] | None


def escapes_from(repo: Repo, transaction: Transaction) -> Iterator[Escape]:
    """At most one for each of its calls: a write before a read, and a read of what it holds before any other."""
    joined: list[Effect[Query]] = []
    for call in _calls_during(repo, transaction):
        if call.enclosing(ir.Catch) or _is_left_running(call):
            continue
        effects = [each for each in effects_of(repo, call, _query_in, 2) if each.what.kind != "other"]
        escaped = [each for each in effects if _escapes(repo, each, transaction)]
        joined += [each for each in effects if each not in escaped and (each.what.is_write or each.what.locks)]
        found = [Escape(each, next((held for held in joined if _is_held_for(held, each)), None)) for each in escaped]
        yield from sorted(found, key=_rank)[:1]


def _is_held_for(held: Effect[Query], later: Effect[Query]) -> bool:
    """One helper may make both, in either order."""
    first, second = ([call.end for call in each.calls] for each in (held, later))
    return is_same_table(held.what.table, later.what.table) and (held.calls[0] is not later.calls[0] or first < second)


def _query_in(repo: Repo, call: ir.Call) -> Query | None:
    """Also the write of a row that a model's own method gave, when that method was handed a transaction."""
    query, row = query_of(repo, call), call.receiver
    if query is None and call.is_python:
        return _row_added(repo, call)
    if query or call.name not in _ROW_WRITES or not isinstance(row, ir.Name):
        return query
    around = transaction_at(repo, call)
    if around is None or around.manner.joins != "option" or len(call.args) != (call.name == "update"):
        return None
    sources = [unawaited(each.value) for each in reaching(row) if each.value]
    makers = [each for each in sources if isinstance(each, ir.Call) and _is_given(each, around.handle)]
    model = dotted(makers[0].receiver).rpartition(".")[2] if makers else ""
    if not _is_model_name(model) or len(makers) < len(sources) or callee_of(repo, call):
        return None
    query = Query(call, around.manner.library, _ROW_WRITES[call.name])
    query.table, query.row = model, row
    return query


def _row_added(repo: Repo, call: ir.Call) -> Query | None:
    """`session.add(Note())`, which is a write and no query."""
    write = write_of(repo, call) if call.name == "add" else None
    if write is None:
        return None
    query = Query(call, "sqlalchemy", "insert")
    query.table, query.handle = write.table, call.receiver
    return query


def _is_model_name(name: str) -> bool:
    return name[:1].isupper() and _NOT_MODELS.isdisjoint(words(name)[-1:])


def is_handle_misplaced(repo: Repo, query: Query, transaction: Transaction) -> bool:
    """Whether a library that reads the transaction from an option is given it in another place, and so ignores it."""
    call, name = query.node, dotted(transaction.handle)
    model = query.table or dotted(call.receiver).rpartition(".")[2]
    if trait_of(repo, query.library, "joins") != "option" or query.handle or not _is_model_name(model):
        return False
    if not transaction.handle or transaction.manner.joins != "option" or callee_of(repo, call):
        return False
    options = [each.get("transaction") for each in call.args if isinstance(each, ir.Record)]
    is_bare = bool(call.args) and dotted(call.args[-1]) == name
    is_read = query.is_whole or (is_bare and all(isinstance(each, ir.Record) for each in call.args[1:-1]))
    is_named = is_bare or any(dotted(each) == name for each in options)
    return is_read and is_named and not joins_ambiently(repo, query.library, call.module.language)


def _calls_during(repo: Repo, transaction: Transaction) -> list[ir.Call]:
    """Its own calls, and those of a block inside it that takes a second connection."""
    own = calls_in(repo, transaction)
    if transaction.form != "block":
        return own
    inner = [call for call in calls_run_by(transaction.body) if _is_begun_on_pool(repo, call, transaction)]
    return sorted([*own, *inner], key=lambda call: call.end) if inner else own


def _is_begun_on_pool(repo: Repo, call: ir.Call, outer: Transaction) -> bool:
    """Whether it runs in another `with engine.begin()`, which is no savepoint but a transaction of its own."""
    around = transaction_at(repo, call)
    opener = around.opener if around and around != outer and around.form == "block" else None
    return isinstance(opener, ir.Call) and opener.name == "begin" and is_pool(repo, opener.receiver)


def _has_pending_writes(repo: Repo, transaction: Transaction, call: ir.Call) -> bool:
    commits = (each for each in controls_in(repo, call.scope, "commit") if always_before(each, call))
    since = max((each.end for each in commits), default=0)
    return any(since <= each.start and each.end <= call.start for each in writing_calls_in(repo, transaction))


def _rank(escape: Escape) -> tuple[bool, ...]:
    return not escape.effect.what.is_write, not always_happens(escape.effect), escape.held is None


def _is_left_running(call: ir.Call) -> bool:
    is_voided = isinstance(call.parent, ir.Op) and call.parent.operator == "void"
    cannot_wait = isinstance(call.parent, ir.Assign) and call.function is not None and not call.function.is_async
    return is_voided or (not call.is_python and (cannot_wait or isinstance(call.parent, ir.Block)))


def _escapes(repo: Repo, effect: Effect[Query], transaction: Transaction) -> bool:
    query, opener, handle = effect.what, transaction.opener, transaction.handle
    if not query.is_run or any(each.enclosing(ir.Catch) or _is_left_running(each) for each in effect.calls):
        return False
    if (effect.is_direct or is_parameter(query.handle)) and _is_given(effect.calls[0], handle):
        return effect.is_direct and is_handle_misplaced(repo, query, transaction)
    if query.locks and trait_of(repo, query.library, "joins") == "option":
        return False  # Reported as a lock outside a transaction.
    if not _is_given(effect.calls[0], handle):
        query = query_as_called(repo, effect)
    if dotted(query.handle).startswith("this.") and not all(dotted(each).startswith("this.") for each in effect.calls):
        return False  # Another object's client, which may have been built on the transaction.
    if handle and transaction.form == "callback" and isinstance(opener, ir.Call):
        client = client_behind(repo, effect)
        is_outer_client = client is not None and dotted(client) != dotted(handle)
        is_outer_client &= dotted(client) == dotted(opener.receiver) or bool(query.sql and is_shared(client))
        if is_outer_client:
            return not joins_ambiently(repo, query.library, opener.module.language)
    if query.node.is_python and query.handle:
        is_opened_by_helper = not effect.is_direct and opened_here(repo, query.handle)
        if is_opened_by_helper or _is_begun_on_pool(repo, query.node, transaction):
            return query.is_write and _has_pending_writes(repo, transaction, effect.calls[0])
    return is_detached(repo, query)


def client_behind(repo: Repo, effect: Effect[Query]) -> ir.Node | None:
    """The query's handle as the first call names it, where each helper on the way takes it as a parameter."""
    client = effect.what.handle
    for call in reversed(effect.calls[:-1]):
        variable, callee = variable_of(client) if client else None, callee_of(repo, call)
        param = variable.own[0].site if variable and len(variable.own) == 1 else None
        if callee is None or not isinstance(param, ir.Param) or not param.name:
            return None
        client = arguments_by_param(call, callee).get(param)
    return client


def _is_given(call: ir.Call, handle: ir.Node | None) -> bool:
    """Whether the chain names the handle anywhere, as in an option or a later `.usingConnection(db)`."""
    while follower := next_call(call):
        call = follower
    uses = (name for name in call.find(ir.Name) if isinstance(handle, ir.Name) and name.id == handle.id)
    return any(not isinstance(use.parent, ir.Member) for use in uses)
