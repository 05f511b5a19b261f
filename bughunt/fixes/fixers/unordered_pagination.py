"""Orders the rows by the table's primary key."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir
from bughunt.api.queries import Query
from bughunt.api.schema import table_of
from bughunt.api.sql import statement_of
from bughunt.fixes.edits import Declined, Edit
from bughunt.fixes.expressions import string, with_fields, wrapped
from bughunt.fixes.ordering import before_limit, orm_key, sql_keys
from bughunt.fixes.python import BODY


def fix(repo: Repo, finding: Finding, query: Query | ir.Node) -> Iterator[Edit]:
    if not isinstance(query, Query):
        raise Declined("the view has no query of its own to order")
    if query.sql:
        statement = statement_of(repo, query)
        for select in statement.selects if statement else ():
            if statement and select.offset and not select.order:
                yield before_limit(statement, select, f" ORDER BY {', '.join(sql_keys(repo, statement, select))}")
        return
    if query.order or query.has_step("group", "distinct") or "group" in query.options:
        raise Declined("the order must suit the query's own grouping or choice of orders")
    key, call = orm_key(query, table_of(repo, query)), query.node
    name = string(key, call)
    options = {
        "sequelize": f"order: [[{name}, {string('ASC', call)}]]",
        "prisma": f"orderBy: {{ {key}: {string('asc', call)} }}",
        "typeorm": f"order: {{ {key}: {string('ASC', call)} }}",
    }
    if query.library in options and isinstance(record := call.argument(0), ir.Record):
        yield with_fields(record, options[query.library])
        return
    column = f"{query.model.text}.{key}" if query.model and query.library in ("sqlalchemy", "drizzle") else name
    paging = next((step.call for step in query.steps if step.role in ("limit", "offset")), None)
    offset = query.offset
    rows = paging.receiver if paging else offset.base if isinstance(offset, ir.Index) else None
    if rows is None and isinstance(offset, ir.Call) and offset.args:
        rows = offset.args[0]
    if rows is not None and query.library != "typeorm" and not (query.has_step("join") and column == name):
        yield wrapped(rows, f"{BODY}.{'order_by' if call.is_python else 'orderBy'}({column})")
