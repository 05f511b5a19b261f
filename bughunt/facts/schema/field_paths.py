"""The paths, such as `author__name__iexact`, that Django calls are handed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.tables.reading import class_value, vocabulary
from bughunt.concepts.tables.table import Table
from bughunt.facts.schema.querysets import (
    SHORTCUTS,
    QuerySet,
    is_overridden,
    is_self_contained,
    methods_by,
    model_class,
    queried_by,
    row_of,
    rows_of_view,
)
from bughunt.resolve.constants import items_of
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import next_call, string_of

_MAX_PARTS = 100


class FieldPath(NamedTuple):
    """`kind` is a key of the model's `takes` table, or "search"."""

    text: str
    node: Node
    kind: str
    rows: QuerySet


def searched_paths(repo: Repo, view: ir.Class) -> Iterator[FieldPath]:
    """The `search_fields` of an admin page or a REST framework view, which no start-up check looks at."""
    declared = declared_members(view).get("search_fields") if view.is_python else None
    if not declared or any(class_value(repo, view, each) for each in ("get_search_results", "filter_queryset")):
        return
    rows = rows_of_view(repo, view)
    for each in (items_of(repo, declared[-1].value) or ()) if rows else ():
        yield from [FieldPath(text.lstrip("^=@$"), each, "search", rows)] if rows and (text := string_of(each)) else ()


def field_paths(repo: Repo, call: ir.Call) -> Iterator[FieldPath]:
    kind = "conditions" if call.name in SHORTCUTS else methods_by(repo, "takes").get(call.name)
    if kind:
        named = list(_named_by(repo, call, kind))
        rows = queried_by(repo, call) if named else None
        routes = (call.name, "filter") if kind == "conditions" else (call.name,)
        if rows is None or any(is_overridden(repo, rows.table, each) for each in routes):
            return
        is_ignored = kind in ("joins", "attributes") and not _loads_models(repo, call)
        if is_ignored or (call.name in ("create", "acreate") and _has_constructor(repo, rows.table)):
            return
        rows = rows._replace(steps=(*rows.steps, call))
        yield from (FieldPath(text, node, kind, rows) for text, node in named)
    elif call.receiver and (fields := call.argument(None, "update_fields")) and call.name in ("save", "asave"):
        table = row_of(repo, call.receiver)
        for each in (items_of(repo, fields) or ()) if table and isinstance(fields, ir.List) else ():
            yield from [FieldPath(text, each, "values", QuerySet(table))] if table and (text := string_of(each)) else ()
    elif call.keywords and call.name[:1].isupper() and (table := model_class(repo, call.callee)):
        keywords = () if _has_constructor(repo, table) else call.keywords
        yield from (FieldPath(each.key, each, "values", QuerySet(table)) for each in keywords if each.key)


def _has_constructor(repo: Repo, table: Table) -> bool:
    """One that may take other keywords than fields."""
    assert isinstance(table.node, ir.Class)
    return not is_self_contained(repo, table) or class_value(repo, table.node, "__init__") is not None


def _named_by(repo: Repo, call: ir.Call, kind: str) -> Iterator[tuple[str, Node]]:
    if kind in ("conditions", "values"):
        keywords = (each for condition in _conditions_in(call) for each in condition.keywords)
        yield from ((each.key, each) for each in keywords if each.key and not each.key.endswith("defaults"))
        return
    given = call.args
    if kind == "expressions":
        calls = (each for each in (*given, *(field.value for field in call.keywords)) if isinstance(each, ir.Call))
        names = (*vocabulary(repo, "django")["aggregates"], "F")
        given = [each.args[0] for each in calls if each.name in names and each.args]
    for each in given:
        text = (string_of(each) or "").removeprefix("-")
        yield from [(text, each)] if text and text not in "?*" and "." not in text else ()


def _conditions_in(call: ir.Call) -> Iterator[ir.Call]:
    """The call, and the `Q` objects that reach it."""
    yield call
    parts = list(call.args)
    for part in parts:
        inner: list[Node] = []
        if isinstance(part, ir.Call) and part.name == "Q":
            yield part
            inner = part.args
        elif isinstance(part, ir.Op) and part.operator in ("&", "|", "~"):
            inner = part.operands
        elif isinstance(part, ir.Name):
            sites = (each.site for each in reaching(part) if each.site.scope is call.scope and not each.keys)
            inner = [site.value for site in sites if isinstance(site, ir.Assign) and site.value]
        parts += [each for each in inner if each not in parts] if len(parts) < _MAX_PARTS else []


def _loads_models(repo: Repo, rows: Node) -> bool:
    """Django never looks at eager loads in a query that ends in `values`, `count` and the like, as a helper's may."""
    holders = [rows]
    for holder in holders:
        follower, user = next_call(holder), holder.parent
        gives = methods_by(repo, "gives").get(follower.name) if follower else None
        if follower and gives == "rows":
            holders.append(follower)
        elif isinstance(user, ir.Assign) and user.function and (variable := variable_of(user.target)):
            uses = (use for use in variable.uses[:_MAX_PARTS] if use not in holders)
            holders += [use for use in uses if any(each.site is user for each in reaching(use))]
        elif isinstance(user, ir.Return):
            if user.function and user.function.name == "get_queryset":
                return True
        elif gives not in ("records", "other") and not (isinstance(user, ir.Field) and "__" in (user.key or "")):
            return True
    return False
