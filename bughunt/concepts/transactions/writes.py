"""Calls that change rows: queries, and the saving of a row object whose model may be unknown."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.query import Query
from bughunt.concepts.transactions.control import role_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir


class Write(NamedTuple):
    """`kind` is a Query's, or "save" for a row that may be new or not."""

    node: ir.Call
    kind: str
    table: str | None
    query: Query | None


@memoised
def write_of(repo: Repo, call: ir.Call) -> Write | None:
    """Also a recogniser for `effects_of`."""
    if query := query_of(repo, call):
        return Write(call, query.kind, query.table, query) if query.is_write else None
    return Write(call, "save", None, None) if role_of(repo, call) == "save" else None
