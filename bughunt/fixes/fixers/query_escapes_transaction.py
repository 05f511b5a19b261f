"""Sends the query through the transaction."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir
from bughunt.api.queries import query_of
from bughunt.api.transactions import Transaction, trait_of
from bughunt.fixes.edits import Declined, Edit, replaced
from bughunt.fixes.expressions import with_option

_TAKES_VALUES_FIRST = frozenset({"create", "bulkCreate", "update", "upsert", "increment", "decrement", "findByPk"})


def fix(repo: Repo, finding: Finding, transaction: Transaction) -> Iterator[Edit]:
    call, handle = finding.node, transaction.handle
    query = query_of(repo, call) if isinstance(call, ir.Call) else None
    if query is None or not isinstance(handle, ir.Name):
        raise Declined("the transaction must be passed down through a helper")
    if trait_of(repo, query.library, "joins") == "option":
        option = "transaction" if handle.id == "transaction" else f"transaction: {handle.id}"
        takes_values = bool(query.sql) or query.node.name in _TAKES_VALUES_FIRST
        yield with_option(query.node, int(takes_values), option)
    elif query.handle is not None and query.node.contains(query.handle) and query.library != "typeorm":
        yield replaced(query.handle, handle.id)
