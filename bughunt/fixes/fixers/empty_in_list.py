"""Skips the query for an empty list where its result is then plain, and otherwise keeps the SQL valid."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    definition_of,
    dotted,
    ir,
    is_discarded,
    possibly_empty,
    root_of,
    unawaited,
    user_of,
    variable_of,
)
from bughunt.api.queries import ListSlot, Query
from bughunt.api.sql import splices, statement_of, text_origin
from bughunt.concepts.queries.raw import fetch_of
from bughunt.fixes.edits import Declined, Edit
from bughunt.fixes.expressions import wrapped
from bughunt.fixes.python import BODY
from bughunt.fixes.statements import following, guarded, put_before, semicolon, siblings_of
from bughunt.syntax.ir import Node


def fix(repo: Repo, finding: Finding, slot: ListSlot) -> Iterator[Edit]:
    query = slot.query
    empty = possibly_empty(repo, slot.value, slot.node, *([query.node] if query else []))
    assert empty is not None
    items = empty.collection
    is_named = isinstance(items, ir.Name | ir.Member) and query is not None and items.scope is query.node.scope
    if query and is_named and _matches_nothing(repo, slot, query) and (edit := _skipped(repo, query, items)):
        yield edit
    elif slot.keyword == "IN":
        yield _with_null(repo, slot)
    else:
        raise Declined("with nothing to leave out, the statement would apply to every row")


def _matches_nothing(repo: Repo, slot: ListSlot, query: Query) -> bool:
    """Whether an empty list means no rows: it is not under an OR, a NOT or an aggregate."""
    if slot.keyword != "IN":
        return False
    if query.sql is None:
        return all(each.is_required for each in query.filters if each.value is slot.value) and query.rows != "count"
    statement = statement_of(repo, query)
    root = statement.root if statement and statement.is_certain else None
    if root is None or statement is None or root.kind == "union" or (root.aggregates and root.group is None):
        return False
    lists = [each for each in statement.exprs if each.op == "in" and any(a.op in ("hole", "param") for a in each.args)]
    return bool(lists) and all(each in root.conditions for each in lists)


def _skipped(repo: Repo, query: Query, items: Node) -> Edit | None:
    call, statement, name = query.node, query.node.statement, items.text
    size = "size" if "Set" in definition_of(repo, items).text[:8] else "length"
    fetch = fetch_of(repo, call)
    reads_count = call.is_python and "rowcount" in call.scope.text
    if query.is_write and is_discarded(call) and not fetch and not reads_count:
        return guarded([statement], name if call.is_python else f"{name}.{size} > 0")
    if query.sql is None and (query.kind, query.rows) == ("select", "many") and not _ends_with_return(statement):
        return _or_no_rows(call, f"{name}.{size}")
    nothing = _result_of_no_rows(fetch[0] if fetch else call, query)
    if nothing is None:
        return None
    first = _first_of_the_work(statement, items)
    if call.is_python:
        return put_before(first, f"if not {name}:\n\treturn {nothing}")
    return put_before(first, f"if ({name}.{size} === 0) return {nothing}{semicolon(call)}")


def _ends_with_return(statement: Node) -> bool:
    return isinstance(statement, ir.Return) and not statement.is_implicit


def _or_no_rows(call: ir.Call, size: str) -> Edit | None:
    """An ORM's rows are a plain array, so an empty one can stand in for them."""
    rows, user = user_of(call)
    if rows is not call and isinstance(user, ir.Assign | ir.Return):
        return wrapped(rows, f"{size} === 0 ? [] : {BODY}")
    return wrapped(rows, f"{size} === 0 ? Promise.resolve([]) : {BODY}") if isinstance(user, ir.Return) else None


def _result_of_no_rows(rows: ir.Call, query: Query) -> str | None:
    """What the function gives for no rows, where it only goes on to return them."""
    statement = query.node.statement
    rest = [statement, *following(statement)]
    last = rest[-1]
    if query.kind != "select" or query.rows != "many" or not isinstance(last, ir.Return) or last.value is None:
        return None
    if any(not each.contains(rows) for each in rest[1:-1]):
        return None
    value = unawaited(last.value)
    shape = "{}" if isinstance(value, ir.Comprehension) and value.kind == "dict" else "[]"
    if isinstance(value, ir.Comprehension) and value.kind in ("list", "dict") and value.loop.source:
        value = value.loop.source
    elif isinstance(value, ir.Call) and value.name == "map" and value.receiver:
        value = value.receiver
    holder = user_of(rows)[1]
    targets = holder.target.find(ir.Name) if isinstance(holder, ir.Assign) else ()
    is_bare_list = (
        query.sql is None
        or rows.is_python
        or (isinstance(holder, ir.Assign) and len(targets) == 1 and holder.target is not targets[0])
    )
    is_held = len(targets) == 1 and dotted(value) == targets[0].id + ("" if is_bare_list else ".rows")
    is_fetched = value is rows and (query.sql is None or rows is not query.node or rows.name == "fetch")
    return shape if is_held or is_fetched else None


def _first_of_the_work(statement: Node, items: Node) -> Node:
    """Above the lines that only prepare the query."""
    variable = variable_of(root_of(items))
    made = (
        max((each.site.end for each in variable.own if each.site.end <= statement.start), default=0) if variable else 0
    )
    while True:
        earlier = [each for each in siblings_of(statement) if each.end <= statement.start]
        holder = statement.parent.parent if statement.parent else None
        previous = earlier[-1] if earlier else holder if isinstance(holder, ir.With) else None
        value = previous.value if isinstance(previous, ir.Assign | ir.With) else None
        prepares = isinstance(value, ir.Template | ir.Literal) or (
            isinstance(value, ir.Call) and value.name in ("join", "cursor")
        )
        if previous is None or not prepares or previous.start < made or (previous is holder and following(previous)):
            return statement
        statement = previous


def _with_null(repo: Repo, slot: ListSlot) -> Edit:
    """`IN (NULL)` is valid everywhere, and matches nothing."""
    value, definition = slot.value, definition_of(repo, slot.value)
    statement = statement_of(repo, slot.query) if slot.query and slot.query.sql else None
    if statement and any(each.op == "not" for each in statement.exprs):
        raise Declined("under a NOT, an empty list has no stand-in that keeps the meaning")
    is_joined = isinstance(definition, ir.Call) and definition.name == "join"
    if is_joined and not slot.failure and "sql.join" not in definition.text.lower() and "SQL(" not in definition.text:
        spliced = (
            each for each in splices(repo, value.module) if definition.contains(each.value) or each.value is value
        )
        if any(text_origin(repo, each.value, each.position != "name") for each in spliced):
            raise Declined("the list's items are formatted into the SQL, and must be bound first")
        quote = next((each for each in definition.text if each in "'\""), "'")
        joined = f"{BODY} {'or' if value.is_python else '||'} {quote}NULL{quote}"
        return wrapped(definition, f"({joined})" if isinstance(definition.parent, ir.Op) else joined)
    if (
        value.is_python
        and isinstance(value, ir.Name | ir.Call)
        and slot.query
        and slot.query.sql
        and value not in slot.query.sql.holes
    ):
        return wrapped(value, f"{BODY} or (None,)")
    if slot.query and slot.query.sql and isinstance(value, ir.Name | ir.Member) and value not in slot.query.sql.holes:
        if not (isinstance(value.parent, ir.Field) and value.parent.text == value.text):
            return wrapped(value, f"{BODY}.length > 0 ? {BODY} : [null]")
        return wrapped(value, f"{BODY}: {BODY}.length > 0 ? {BODY} : [null]")
    raise Declined("what the function should do for an empty list is for the author to say")
