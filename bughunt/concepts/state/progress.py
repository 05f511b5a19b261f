"""Places that record a piece of work as running, and later as finished."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.clauses import clauses_of
from bughunt.concepts.queries.finder import query_of
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_RUNNING = Pattern(r"running|processing|in[_-]?progress|grading|syncing|building|deploying|importing")
_RUNNING_STEMS = (
    b"running",
    b"processing",
    b"progress",
    b"grading",
    b"syncing",
    b"building",
    b"deploying",
    b"importing",
)
_STATUS = Pattern(r"(status|state)$")
_SQL_STATUS = Pattern(r"\bset\b[^;]*?\b\w*(?:status|state)\"?\s*=\s*'(\w+)'")
_SETTER = Pattern(r"(set|update|mark|change)\w*(status|state)")


class StatusChange(NamedTuple):
    node: Node
    value: str

    @property
    def is_running(self) -> bool:
        return bool(_RUNNING.fullmatch(self.value))


def status_changes(repo: Repo, function: ir.Function) -> list[StatusChange]:
    """In source order. `value` is "" when it is chosen at run time."""
    return sorted(_changes(repo, function), key=lambda change: change.node.start)


def is_status(name: str) -> bool:
    return bool(_STATUS.search(name))


def mentions_running(function: ir.Function) -> bool:
    if not function.module.mentions(*_RUNNING_STEMS):
        return False
    text = function.text.lower().encode()
    return any(stem in text for stem in _RUNNING_STEMS)


def _changes(repo: Repo, function: ir.Function) -> Iterator[StatusChange]:
    for assign in function.find(ir.Assign):
        if assign.value and not isinstance(assign.target, ir.Name) and _STATUS.search(dotted(assign.target)):
            yield StatusChange(assign, _word(assign.value))
    for call in function.find(ir.Call):
        query = query_of(repo, call)
        if query and query.kind == "update":
            values = _SQL_STATUS.regex.findall(query.sql.filled()) if query.sql else []
            values += [_word(value) for column, value in clauses_of(repo, query).written.items() if is_status(column)]
            yield from (StatusChange(call, value) for value in values[:1])
        elif call.name == "update" and call.receiver and isinstance(record := call.argument(0), ir.Record):
            yield from (StatusChange(call, _word(each.value)) for each in record.fields if is_status(each.key or ""))
        elif _SETTER.match(call.name) and call.args:
            yield StatusChange(call, next(filter(None, map(_word, reversed(call.args))), ""))


def _word(value: Node) -> str:
    return string_of(value) or (value.name.lower() if isinstance(value, ir.Member) and value.name[:1].isupper() else "")
