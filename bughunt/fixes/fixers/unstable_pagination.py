"""Ends the order with the table's primary key."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

from bughunt.api import Finding, Repo, ir, string_of
from bughunt.api.queries import Query, Sort
from bughunt.api.schema import Table, table_of
from bughunt.api.sql import Statement
from bughunt.fixes.edits import Declined, Edit, inserted
from bughunt.fixes.expressions import string, with_arguments, with_fields, with_item, wrapped
from bughunt.fixes.ordering import before_limit, orm_key, sql_keys
from bughunt.fixes.python import BODY
from bughunt.syntax.ir import Node


def fix(repo: Repo, finding: Finding, paged: Query | Statement | Table) -> Iterator[Edit]:
    if isinstance(paged, Statement):
        yield _in_sql(repo, paged)
        return
    table = paged if isinstance(paged, Table) else table_of(repo, paged)
    if isinstance(paged, Table) or not paged.order:
        if isinstance(listed := finding.node, ir.List) and table and table.library == "django":
            yield with_item(listed, string("pk", listed))
        return
    last = paged.order[-1]
    key = orm_key(paged, table)
    if isinstance(field := last.node, ir.Field) and isinstance(record := field.parent, ir.Record):
        entry = f"{key}: {field.value.text}"
        if isinstance(record.parent, ir.List):
            yield with_item(record.parent, f"{{ {entry} }}")
        elif paged.library == "prisma":
            yield wrapped(record, f"[{BODY}, {{ {entry} }}]")
        else:
            yield with_fields(record, entry)
        return
    for call in (step.call for step in paged.steps):
        if any(argument.contains(last.node) for argument in call.args):
            yield _in_call(paged, call, last, key)


def _in_call(query: Query, call: ir.Call, last: Sort, key: str) -> Edit:
    """The new key is written as the last one is, so that it has the same direction and qualifier."""

    def like(node: Node) -> str:
        if last.column is None:
            return node.text.replace(last.node.text, string(key, node))
        text, count = re.subn(rf"\b{re.escape(last.column)}\b", key, node.text)
        if count != 1 or "__" in last.column:
            raise Declined("the last sort key is not a plain column")
        return text

    if query.library in ("knex", "kysely", "typeorm") and call.receiver and not isinstance(call.args[0], ir.List):
        name = "addOrderBy" if query.library == "typeorm" else call.name
        gap = call.callee.text[len(call.receiver.text) :].rpartition(".")[0]
        return inserted(
            call, call.end, f"{gap}.{name}({', '.join([like(call.args[0]), *(a.text for a in call.args[1:])])})"
        )
    around = list(takewhile(lambda each: each is not call, (last.node, *last.node.ancestors())))
    lists = [each for each in around if isinstance(each, ir.List)]
    if lists:
        return with_item(lists[-1], like(lists[-1].items[-1]))
    if isinstance(around[-1], ir.Record):
        value = next(each.value for each in around[-1].fields if each.contains(last.node))
        if not isinstance(value, ir.Call | ir.Member):
            raise Declined("the order is not written as a list")
        return wrapped(value, f"[{BODY}, {like(value)}]")
    if query.library == "django" and string_of(around[-1]):
        return with_arguments(call, string("-" * last.is_descending + key, call))
    return with_arguments(call, like(around[-1]))


def _in_sql(repo: Repo, statement: Statement) -> Edit:
    for select in statement.selects:
        if select.offset and select.order:
            keys = sql_keys(repo, statement, select)
            if not {key.expr.label for key in select.order}.issuperset(keys):
                direction = " DESC" * select.order[-1].is_descending
                return before_limit(statement, select, "".join(f", {key}{direction}" for key in keys))
    raise Declined("the sort key is chosen at run time")
