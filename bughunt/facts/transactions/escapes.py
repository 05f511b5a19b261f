"""Queries that run while a transaction is open, but on another connection."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.query import Query
from bughunt.concepts.transactions.control import trait_of
from bughunt.concepts.transactions.regions import Transaction
from bughunt.concepts.transactions.writes import is_same_table
from bughunt.facts.summaries import Effect, effects_of
from bughunt.facts.transactions.commits import opened_here
from bughunt.facts.transactions.contents import always_happens, calls_in, writing_calls_in
from bughunt.facts.transactions.joining import is_detached, is_shared, joins_ambiently
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, next_call


class Escape(NamedTuple):
    """`held` is an earlier write or lock of the transaction on the same table."""

    effect: Effect[Query]
    held: Effect[Query] | None


def escapes_from(repo: Repo, transaction: Transaction) -> Iterator[Escape]:
    """At most one for each of its calls: a write before a read, and a read of what it holds before any other."""
    joined: list[Effect[Query]] = []
    for call in calls_in(repo, transaction):
        if call.enclosing(ir.Catch) or _is_left_running(call):
            continue
        effects = [each for each in effects_of(repo, call, query_of, 2) if each.what.kind != "other"]
        escaped = [each for each in effects if _escapes(repo, each, transaction)]
        joined += [each for each in effects if each not in escaped and (each.what.is_write or each.what.locks)]
        found = [
            Escape(each, next((held for held in joined if is_same_table(held.what.table, each.what.table)), None))
            for each in escaped
        ]
        yield from sorted(found, key=_rank)[:1]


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
    if effect.is_direct and _is_given(query.node, handle):
        return False
    if query.locks and trait_of(repo, query.library, "joins") == "option":
        return False  # Reported as a lock outside a transaction.
    if dotted(query.handle).startswith("this.") and not all(dotted(each).startswith("this.") for each in effect.calls):
        return False  # Another object's client, which may have been built on the transaction.
    if effect.is_direct and handle and transaction.form == "callback" and isinstance(opener, ir.Call):
        is_outer_client = query.handle is not None and dotted(query.handle) != dotted(handle)
        is_outer_client &= dotted(query.handle) == dotted(opener.receiver) or bool(
            query.sql and is_shared(query.handle)
        )
        if is_outer_client:
            return not joins_ambiently(repo, query.library, opener.module.language)
    if query.node.is_python and query.handle and not effect.is_direct and opened_here(repo, query.handle):
        return query.is_write and any(each.end <= effect.calls[0].start for each in writing_calls_in(repo, transaction))
    return is_detached(repo, query)


def _is_given(call: ir.Call, handle: ir.Node | None) -> bool:
    """Whether the chain names the handle anywhere, as in an option or a later `.usingConnection(db)`."""
    while follower := next_call(call):
        call = follower
    uses = (name for name in call.find(ir.Name) if isinstance(handle, ir.Name) and name.id == handle.id)
    return any(not isinstance(use.parent, ir.Member) for use in uses)
