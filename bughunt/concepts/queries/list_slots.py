"""Places where a list is expanded into SQL text, so that an empty one leaves a hole in the syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import queries
from bughunt.concepts.queries.query import Query
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.constants import options_of
from bughunt.resolve.manifests import version_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.strings import Text, text_of
from bughunt.resolve.values import bindings_of, definition_of
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, string_of
from bughunt.syntax.sql.outline import HOLE, looks_like_sql, without_noise

_BEFORE_HOLE = Pattern(r"""\b((?:not\s+)?in|values)\s*(\(\s*['"]?)?$""")
_FRAGMENT = Pattern(r"\w[\"`]?\s+(NOT\s+)?IN\s*\(", re.NOFLAG)
_MENTIONS_IN = Pattern(r"\bin\s*(\(\s*['\"]?\s*(%s|\{\w*\}|$)|$)")
_PLACEHOLDER = Pattern(r"(?:\b((?:not\s+)?in)\s*(\(\s*)?)?(?:%s|%\((\w+)\)s|(?<!:):(\w+)|\?)(\s*\))?")
_ROWS_MARK = Pattern(r"\bvalues\s+\?")
_REFUSAL = "`Prisma.join` throws on an empty array"
_LIST_TYPES = frozenset({"Array", "ReadonlyArray", "list", "List", "tuple", "Tuple", "Sequence"})


class ListSlot(NamedTuple):
    """`keyword` is "IN", "NOT IN", "VALUES" or "". `failure` is set where the library itself refuses an empty list."""

    value: Node
    keyword: str
    node: Node
    query: Query | None
    failure: str = ""


@memoised
def list_slots(repo: Repo, module: ir.Module) -> list[ListSlot]:
    slots: dict[Node, ListSlot] = {}
    for query in queries(repo, module):
        found = _in_raw_query(repo, query, query.sql) if query.sql else _in_orm_query(repo, query)
        for slot in found:
            slots.setdefault(slot.value, slot)
    for node in _strings_with_in(module):
        text = text_of(repo, node)
        is_tagged = isinstance(node.parent, ir.Call) and node.parent.name.lower() == "sql"
        if (
            is_tagged
            or looks_like_sql(text.filled(HOLE))
            or (_FRAGMENT.search(text.filled()) and not node.enclosing(ir.Raise))
        ):
            for slot in _in_holes(repo, text, node, None):
                slots.setdefault(slot.value, slot)
    for call in module.find(ir.Call, deep=True) if module.holds(b"Prisma.join") else ():
        is_told = any(definition_of(repo, value) is call for value in slots)
        if dotted(call.callee) == "Prisma.join" and call.args and not is_told:
            slots[call] = ListSlot(call, "", call, None, _REFUSAL)
    return list(slots.values())


def _strings_with_in(module: ir.Module) -> Iterator[Node]:
    """Whole string-building expressions, which may be mere fragments of a statement."""
    templates = [
        t
        for t in module.find(ir.Template, deep=True)
        if any(isinstance(p, str) and _MENTIONS_IN.search(p[-40:]) for p in t.parts)
    ]
    literals = [
        each
        for each in module.find(ir.Literal, deep=True)
        if " in" in (string_of(each) or "").lower() and _MENTIONS_IN.search(str(each.value))
    ]
    for start in (*templates, *literals):
        node: Node = start
        while True:
            wrapper = node.parent if isinstance(node.parent, ir.Call) and node.parent.name == "SQL" else node
            if (follower := next_call(wrapper)) and follower.name == "format":
                node = follower
            elif isinstance(node.parent, ir.Op) and node.parent.operator in ("+", "%"):
                node = node.parent
            else:
                break
        yield node


def _in_raw_query(repo: Repo, query: Query, text: Text) -> Iterator[ListSlot]:
    yield from _in_holes(repo, text, query.node, query)
    sql = without_noise(text.filled(HOLE))
    values = definition_of(repo, query.params[0]) if query.params else None
    if isinstance(values, ir.List) and len(values.items) == 1 and _ROWS_MARK.search(sql):
        yield ListSlot(values.items[0], "VALUES", query.node, query)
    if values is None or " in" not in sql.lower():
        return
    values = definition_of(repo, (values.get("replacements") if isinstance(values, ir.Record) else None) or values)
    for position, found in enumerate(_PLACEHOLDER.regex.finditer(sql)):
        keyword, opened, percent_name, colon_name, closed = found.groups()
        if not keyword or bool(opened) != bool(opened and closed) or bool(opened) == query.node.is_python:
            continue  # Python's drivers expand `IN %s`, and JavaScript's `IN (?)`.
        if name := percent_name or colon_name:
            value = options_of(repo, values).values.get(name)
        else:
            is_certain = isinstance(values, ir.List) and text.is_certain and position < len(values.items)
            value = values.items[position] if is_certain and isinstance(values, ir.List) else None
        is_list = value and (value.is_python or _is_list(repo, value) or value.text.endswith(("s", "List")))
        if value and is_list and not (colon_name and query.node.module.holds(b"expanding")):
            yield ListSlot(value, _spelled(keyword), query.node, query)


def _in_holes(repo: Repo, text: Text, node: Node, query: Query | None) -> Iterator[ListSlot]:
    parts = text.parts
    for before, hole, after in zip(parts, parts[1:], [*parts[2:], ""], strict=False):
        found = _BEFORE_HOLE.search(before[-40:]) if isinstance(before, str) and isinstance(hole, Node) else None
        if found is None or not isinstance(hole, Node) or not isinstance(after, str):
            continue
        keyword, opened = _spelled(found[1]), found[2] or ""
        # Between quotes an empty list gives `IN ('')`, which is valid.
        if opened and (keyword == "VALUES" or opened[-1] in "'\"" or not after.lstrip().startswith(")")):
            continue
        if value := _expanded(repo, hole, is_bare=not opened and keyword != "VALUES"):
            is_refused = isinstance(hole, ir.Call) and hole.text.startswith("Prisma.join")
            failure = _REFUSAL if is_refused else ""
            yield ListSlot(value, keyword, hole if hole.module is node.module else node, query, failure)


def _expanded(repo: Repo, hole: Node, *, is_bare: bool) -> Node | None:
    """The hole if it joins or prints a list; for a helper that joins its argument, that argument."""
    definition = definition_of(repo, hole)
    if isinstance(definition, ir.Call):
        if definition.name == "join" or (is_bare and definition.name == "tuple"):
            return hole
        helper = callee_of(repo, definition)
        returns = helper.find(ir.Return) if helper else ()
        if helper and len(returns) == 1 and isinstance(returns[0].value, ir.Call) and returns[0].value.name == "join":
            arguments = list(arguments_by_param(definition, helper).values())
            return arguments[0] if len(helper.body.statements) == 1 and len(arguments) == 1 else None
    return (
        hole
        if not hole.is_python and (_is_list(repo, hole) or (is_bare and hole.text.lower().endswith("ids")))
        else None
    )


def _in_orm_query(repo: Repo, query: Query) -> Iterator[ListSlot]:
    quirk = query.traits.get("empty_list", {})
    failure = ""
    if "throws_before" in quirk:
        version = version_of(repo, query.traits["packages"][0], query.node.module.path)
        failure = (
            f"{query.library} {'.'.join(map(str, version))} throws on it"
            if version and list(version) < quirk["throws_before"]
            else ""
        )
    for each in query.filters:
        is_spread = isinstance(each.node, ir.Call) and ":..." in (string_of(each.node.argument(0)) or "")
        can_fail = each.operator in ("in", "not in") and (failure or is_spread or quirk.get("breaks"))
        if can_fail and each.value and not _is_subquery(repo, each.value):
            yield ListSlot(each.value, each.operator.upper(), each.node, query, failure)
    for role, call in query.steps if query.kind in ("insert", "upsert") and "empty_insert" in query.traits else ():
        if role == "values" and call.args and _holds_rows(repo, call.args[0], query) and _refuses_no_rows(repo, query):
            yield ListSlot(call.args[0], "VALUES", call.args[0], query, query.traits["empty_insert"])


def _is_subquery(repo: Repo, value: Node) -> bool:
    return isinstance(value, ir.Function) or "select" in definition_of(repo, value).text[:80]


def _holds_rows(repo: Repo, value: Node, query: Query) -> bool:
    """A parameter with no type is a list if it is named for rows, or in the plural for its table."""
    bindings = reaching(value) if isinstance(value, ir.Name) else []
    is_bare = bool(bindings) and all(isinstance(each.site, ir.Param) and not each.annotation for each in bindings)
    is_listing = value.text in ("rows", "records", "items") or (value.text == query.table and value.text.endswith("s"))
    return (is_bare and is_listing) or _is_list(repo, value)


def _refuses_no_rows(repo: Repo, query: Query) -> bool:
    since = query.traits.get("empty_insert_since")
    version = version_of(repo, query.traits["packages"][0], query.node.module.path) if since else None
    return not (since and version) or list(version) >= since


def _is_list(repo: Repo, node: Node) -> bool:
    definition = definition_of(repo, node)
    if isinstance(definition, ir.List | ir.Comprehension) or (
        isinstance(definition, ir.Call) and definition.name in ("map", "filter", "flatMap")
    ):
        return True
    return any(
        each.annotation and each.annotation.name in _LIST_TYPES and not each.keys for each in bindings_of(repo, node)
    )


def _spelled(keyword: str) -> str:
    return " ".join(keyword.upper().split())
