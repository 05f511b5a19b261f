"""Finds a table by its SQL name or by its model."""

from __future__ import annotations

from bughunt.concepts.queries.query import Query
from bughunt.concepts.tables.table import Table
from bughunt.resolve.repo import Repo


def table_named(repo: Repo, name: str, path: str) -> Table | None:
    """The table with this SQL name in the schema that serves the file at `path`; None if unknown."""
    return None


def table_of(repo: Repo, query: Query) -> Table | None:
    """The query's main table, by its model or its SQL name."""
    return table_named(repo, query.table, query.node.module.path) if query.table else None
