"""Filters that an ORM leaves out when they are undefined or empty.

A model's `vanishes` lists the connectives that disappear when they have no operands, and `undefined` says what
becomes of an undefined value: it "vanishes", the library "throws", or it is sent as "null". The steps in
`takes_keys` are given a list of keys, and match nothing when it is empty.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bughunt.concepts.queries.query import Query
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.emptiness import possibly_empty
from bughunt.facts.undefined_values import how_undefined, is_asked_about, treatment_of_undefined
from bughunt.resolve.constants import changes_to
from bughunt.resolve.dataflow import inputs_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.strings import Text
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import is_null, quoted, string_of

_NO_CONDITION = Pattern(r"\bwhere\s+(1\s*=\s*1|true)\s*$")
_SEARCHES = Pattern(r"like\(|contains\b")  # A search for no words is meant to find everything.
_MEMBERSHIP = Pattern(r"\bin\b|=\s*any\b")
_SPARES = Pattern(r"(?:\b|_|where)not|<>|!=|~|exclude|except|keep")
_MAX_DEPTH = 8


class Vanishing(NamedTuple):
    """`how` says when, as in "`ids` is empty"."""

    how: str
    is_empty_list: bool = False
    part: Node | None = None
    """The one condition that goes, where others stay."""


def vanishing_of(repo: Repo, query: Query) -> Vanishing | None:
    """How the query can end up with no filter at all, though it is written with one."""
    if query.sql:
        return (
            _when_where_is_blank(repo, query, query.sql) if query.sql.is_certain else _when_no_where_is_appended(query)
        )
    steps = [call for role, call in query.steps if role == "filter"]
    if not query.conditions or not query.is_whole:
        return None
    if any(call.name in query.traits.get("takes_keys", ()) for call in steps):
        return None
    skipped = [call for call in steps if call.scope is query.node.scope and not query.node.contains(call)]
    if len(skipped) == len(steps) > 0 and (found := _when_all_skipped(query.steps[0].call, skipped, query.node)):
        return found
    return _all_of(_vanishing(repo, query, condition, 0) for condition in query.conditions)


def skipped_ids_of(query: Query) -> Vanishing | None:
    """How a query that has other conditions loses the one that picks its rows: `if ids: sql += " AND id IN …"`."""
    scope = query.node.scope
    if not isinstance(scope, ir.Function) or not any(words(each.name)[-1:] == ("ids",) for each in scope.params):
        return None
    for start, additions in _growing_filters(query):
        for addition in additions:
            branch = addition.enclosing(ir.If)
            if branch and _tests_required_ids(branch.test) and not _has_other_way(branch, addition, additions):
                found = _when_all_skipped(start, [addition], query.node)
                if found:
                    return found._replace(part=addition)
    return None


def _growing_filters(query: Query) -> Iterator[tuple[Node, list[Node]]]:
    """Each start of the query or of its list of conditions, with the later statements that add a condition."""
    if query.sql is None:
        later: list[Node] = [call for role, call in query.steps if role == "filter" and not query.node.contains(call)]
        yield from [(query.steps[0].call, later)] if later else []
    for text in query.node.args[:1] if query.sql else query.conditions:
        for binding in (each for name in text.find(ir.Name) for each in reaching(name)[:1] if each.value):
            variable, start = variable_of(binding.target), binding.value
            if variable and start:
                changes = changes_to(start) if isinstance(start, ir.List | ir.Record) else []
                added = [*changes, *(each.site for each in variable.own[1:])]
                yield start, [each for each in added if not query.sql or _MEMBERSHIP.search(each.text)]


def _has_other_way(branch: ir.If, addition: Node, additions: list[Node]) -> bool:
    """Whether the code says what no ids mean, or the ids are those to spare, so that none rightly spares no row."""
    is_nested = branch.enclosing(ir.If) is not None or sum(map(branch.contains, additions)) > 1
    return is_nested or branch.otherwise is not None or bool(_SPARES.search(addition.text))


def _when_where_is_blank(repo: Repo, query: Query, sql: Text) -> Vanishing | None:
    """`DELETE FROM posts ${ids.length ? "WHERE …" : ""}`."""
    choices = [definition_of(repo, hole) for hole in sql.holes] if "where" not in sql.filled().lower() else []
    match [each for each in choices if "where" in each.text.lower()]:
        case [ir.Op(operator="?:", operands=[test, _, ir.Literal(value="")])] if not is_asked_about(query.node, [test]):
            return Vanishing(f"{quoted(test)} is falsy")
    return None


def _when_no_where_is_appended(query: Query) -> Vanishing | None:
    text = query.node.argument(0)
    variable = variable_of(text) if text else None
    first, *later = variable.own if variable else [None]
    start = string_of(first.value) if first else None
    additions = [
        each.site for each in later if each and ("where" in each.site.text.lower() or _NO_CONDITION.search(start or ""))
    ]
    if not (first and first.value and start and additions) or "where" in _NO_CONDITION.regex.sub("", start).lower():
        return None
    return _when_all_skipped(first.value, additions, query.node)


def _when_all_skipped(start: Node, additions: list[ir.Call] | list[Node], use: Node) -> Vanishing | None:
    """Whether a path runs from `start` to `use` past every addition, with nothing that tests for it."""
    if start.scope is not use.scope or any(
        each.scope is not use.scope or each.statement is start.statement for each in additions
    ):
        return None
    reach = reach_after(start, until=lambda step: any(map(step.contains, additions)))
    if not any(step.contains(use) for step in reach.steps):
        return None
    holders = [each.enclosing(ir.If) or each.enclosing(ir.Loop) for each in additions]
    tests = [holder.test or holder.source for holder in holders if isinstance(holder, ir.Loop)]
    is_empty_list = bool(tests)
    tests += [holder.test for holder in holders if isinstance(holder, ir.If)]
    known = [test for test in tests if test]
    assigned = [start.parent.target] if isinstance(start.parent, ir.Assign) else []
    sources = [binding.target for test in known for binding in inputs_of(test) if is_empty_list]
    if not known or is_asked_about(use, [*known, *assigned, *sources]):
        return None
    is_empty_list = is_empty_list and all(isinstance(each.site, ir.Param) for test in known for each in inputs_of(test))
    is_empty_list = is_empty_list or (len(known) == 1 and _tests_required_ids(known[0]))
    names = " and ".join(map(quoted, known[:3]))
    return Vanishing(
        f"{names} {'is' if len(known) == 1 else 'are'} {'empty' if is_empty_list or sources else 'falsy'}",
        is_empty_list,
    )


def _tests_required_ids(test: Node) -> bool:
    """Ids that every caller must give say which rows are wanted, so none means no rows, and not "do not filter"."""
    names = [name for name in test.find(ir.Name) if name.id != "len"]
    bindings = reaching(names[0]) if len(names) == 1 and words(names[0].id)[-1:] == ("ids",) else []
    param = bindings[0].site if len(bindings) == 1 and not bindings[0].keys else None
    if not isinstance(param, ir.Param) or param.default or any(map(is_null, test.find(ir.Literal))):
        return False
    return param.annotation is None or not (param.annotation.name == "|" or param.annotation.name.endswith("Optional"))


def _all_of(parts: Iterable[Vanishing | None]) -> Vanishing | None:
    found = []
    for part in parts:
        if part is None:
            return None
        found.append(part)
    told = [part for part in found if part.how]
    return Vanishing(
        " and ".join(part.how for part in told[:3]),
        bool(told) and all(part.is_empty_list for part in told),
    )


def _vanishing(repo: Repo, query: Query, written: Node, depth: int) -> Vanishing | None:
    node, traits = definition_of(repo, written), query.traits
    if depth > _MAX_DEPTH:
        return None

    def each(parts: Iterable[Node]) -> Vanishing | None:
        return _all_of(_vanishing(repo, query, part, depth + 1) for part in parts)

    def is_dropped(connective: str | None) -> bool:
        return traits.get("connectives", {}).get(connective) in traits.get("vanishes", ())

    match node:
        case ir.Op(operator="?:", operands=[test, _, otherwise]) if not is_asked_about(query.node, [test]):
            return each([otherwise]) and Vanishing(f"{quoted(test)} is falsy", _tests_required_ids(test))
        case ir.Op(operator="and", operands=[test, *_]) if not is_asked_about(query.node, [test]):
            return None if node.is_python else Vanishing(f"{quoted(test)} is falsy", _tests_required_ids(test))
        case ir.Literal() if node.is_undefined:
            return Vanishing("")
        case ir.Field(value=ir.Spread(value=value)) | ir.Spread(value=value):
            return each([value])
        case ir.Field():
            if is_dropped(node.key_node.name if isinstance(node.key_node, ir.Member) else node.key):
                return each([node.value])
            found = how_undefined(repo, node.value) if traits.get("undefined") == "vanishes" else None
            if found and treatment_of_undefined(repo, query) == "vanishes":
                return Vanishing(found.how)
        case ir.Record() | ir.List():
            inner, changes = each(node.fields if isinstance(node, ir.Record) else node.items), changes_to(node)
            return _all_of([inner, _when_all_skipped(node, changes, query.node)]) if inner and changes else inner
        case ir.Call() if is_dropped(node.name):
            return each([*node.args, *node.keywords])
        case ir.Call(name="map") | ir.Comprehension() if query.is_write or not _SEARCHES.search(node.text):
            empty = possibly_empty(repo, node, query.node)
            return empty and Vanishing(empty.how, is_empty_list=True)
        case ir.Name() if len(bindings := reaching(node)) > 1 and (first := bindings[0].value):
            return _all_of([each([first]), _when_all_skipped(first, [b.site for b in bindings[1:]], query.node)])
    return None
