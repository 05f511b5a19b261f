"""Finds the queries in a file."""

from __future__ import annotations

from bughunt.concepts.queries.orm import orm_query
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import raw_query
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir


@memoised
def query_of(repo: Repo, call: ir.Call) -> Query | None:
    """The query that this very call sends or ends. Also a recogniser for `effects_of`."""
    return raw_query(repo, call) or orm_query(repo, call)


@memoised
def queries(repo: Repo, module: ir.Module) -> list[Query]:
    return [query for call in module.find(ir.Call, deep=True) if (query := query_of(repo, call))]


def distinct_queries(repo: Repo, module: ir.Module) -> list[Query]:
    """Each once, where it is sent, for questions about its clauses and not about its result."""
    return [query for query in queries(repo, module) if not query.is_resumed]
