"""The unique key that ends an order, and where it goes in SQL."""

from __future__ import annotations

import re

from bughunt.api import Language, Repo
from bughunt.api.queries import Query
from bughunt.api.schema import Table
from bughunt.api.sql import Select, Statement, table_behind
from bughunt.fixes.edits import Declined, Edit, inserted


def orm_key(query: Query, table: Table | None) -> str:
    """As the model spells it."""
    if query.library == "django":
        return "pk"
    columns = [table.column(name) for name in table.primary_key] if table else []
    if len(columns) != 1 or columns[0] is None:
        raise Declined("the schema does not show a primary key of one column")
    return columns[0].name if query.library in ("knex", "kysely") else columns[0].attribute


def sql_keys(repo: Repo, statement: Statement, select: Select) -> list[str]:
    """The columns that tell the rows of a SELECT apart: its groups, or the primary key of its first table."""
    if select.group and all(each.op == "column" for each in select.group):
        return [statement.quoted(each).strip("`") for each in select.group]
    source = select.sources[0] if select.sources and not select.group and not select.is_distinct else None
    table = table_behind(repo, statement, source) if source else None
    key = _unique_key(table) if table else ()
    if (
        table is None
        and source
        and source.table
        and any(each.op == "column" and each.name == "id" for each in select.exprs)
    ):
        key = ("id",)
    if source is None or not key:
        raise Declined("the schema does not show a unique key of these rows")
    is_qualified = len(select.sources) > 1 or any(each.expr.qualifier for each in select.order)
    return [f"{_spelled(source.name)}." * is_qualified + _spelled(name) for name in key]


def _unique_key(table: Table) -> tuple[str, ...]:
    required = {name for name, column in table.columns.items() if column.is_nullable is False}
    keys = (each.columns for each in table.indexes if each.is_unique and not each.is_partial)
    return table.primary_key or next((key for key in keys if required.issuperset(key)), ())


def _spelled(name: str) -> str:
    return name if name.islower() else f'"{name}"'


def before_limit(statement: Statement, select: Select, text: str) -> Edit:
    """Adds SQL straight after the last word before a SELECT's LIMIT or OFFSET."""
    clauses = [each.start for each in (select.limit, select.offset) if each and each.start >= 0]
    own = statement.text[: min(clauses, default=0)]
    found = re.search(r"(?i)([\w)]*)\s*\b(limit|offset)\b[\s(]*(?:\S+\s*,\s*)?\Z", own)
    keyword = statement.between(*found.span(2)) if found else statement.node
    if found is None or keyword is statement.node:
        raise Declined("the SQL is put together in pieces")
    before = keyword.module.source[: keyword.start].rstrip()
    offset = len(before)
    # The clause may open a string of its own, or follow a comment.
    if found[1] and not before.endswith((found[1].encode(), b"}")):
        word = statement.between(*found.span(1))
        offset = offset if word is statement.node else word.end
    if statement.node.module.language is not Language.SQL and statement.node.text.lstrip("frFR")[:2].count('"') == 1:
        text = text.replace('"', '\\"')
    if keyword.text.islower():
        text = text.replace("ORDER BY", "order by").replace("DESC", "desc")
    return inserted(keyword, offset, text)
