"""What code expects of a query's rows, and under which names it gets their columns."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import sender_model
from bughunt.concepts.queries.results import result_pieces
from bughunt.concepts.queries.row_schemas import demand_of, fields_of, row_schema_of
from bughunt.concepts.queries.statements import statement_of
from bughunt.core.naming import words
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.sql.rejections import dialect_for
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir


def row_reads(repo: Repo, query: Query) -> Iterator[tuple[str | int, ir.Node]]:
    """Each name or position that is read; for an unpacking, the number of names."""
    if schema := row_schema_of(repo, query):
        fields = fields_of(repo, schema) or {}
        statement = statement_of(repo, query) if fields else None
        if statement and statement.root and len(statement.root.outputs) > 1:  # A lone column may hold the whole object.
            yield from ((key, node) for key, node in fields.items() if demand_of(repo, node).rejects_absence)
        return
    pieces = result_pieces(repo, query)
    assigned = {
        key
        for node, _, key in pieces
        if isinstance(node.parent, ir.Assign) and node.parent.target is node and isinstance(node, ir.Member | ir.Index)
    }
    for node, shape, key in pieces:
        if (
            shape == "field"
            and key not in assigned
            and not str(key).startswith("_")
            and (node.is_python or isinstance(key, str))
        ):
            yield from [(key, node)] if isinstance(key, str) or isinstance(node, ir.Index) else ()
        elif shape in ("row", "item") and isinstance(node, ir.List) and node.is_python:
            yield from () if any(isinstance(item, ir.Spread) for item in node.items) else [(len(node.items), node)]


def may_be_renamed(repo: Repo, query: Query, key: str, selected: frozenset[str]) -> bool:
    """Whether the driver or a wrapper may turn a selected `org_id` into the `orgId` that is read."""
    model = sender_model(repo, query)
    is_respelt = any(words(key) == words(name) for name in selected)
    can_rename = model is None or model.library.data.get("can_rename_columns", False)
    return is_respelt and can_rename and not is_in_full_sight(repo, query.node)


def folds_names(repo: Repo, query: Query) -> bool:
    """Whether an unquoted `orgId` reaches the code as `orgid`."""
    return dialect_for(repo, query) == "postgres" and row_schema_of(repo, query) is None
