"""Calls that change rows: queries, and the saving of a row object whose model may be unknown."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.clauses import clauses_of
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.query import Query
from bughunt.concepts.transactions.control import role_of
from bughunt.resolve.constants import call_options
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

WRITE_VERBS = frozenset({"create", "insert", "update", "upsert", "delete", "destroy", "remove", "save", "add"})
"""How the name of a helper that writes begins."""


class Write(NamedTuple):
    """`kind` is a Query's. `row` is the object that is saved, and `made` the constructor call of a new one."""

    node: ir.Call
    kind: str
    table: str | None
    query: Query | None
    row: Node | None = None
    made: ir.Call | None = None

    @property
    def label(self) -> str:
        """The table, or else the row's variable."""
        return self.table or dotted(self.row or self.node.callee)


@memoised
def write_of(repo: Repo, call: ir.Call) -> Write | None:
    """Also a recogniser for `effects_of`."""
    commit = call.argument(None, "commit") if call.name == "save" else None
    if isinstance(commit, ir.Literal) and commit.value is False:
        return None  # A form only builds its row.
    query = query_of(repo, call)
    if query and not query.is_write:
        return None
    if role_of(repo, call) != "save":
        return Write(call, query.kind, query.table, query) if query else None
    is_handed = call.args and not isinstance(call.args[0], ir.Record) and (call.name != "save" or not call.is_python)
    row = call.args[0] if is_handed else call.receiver
    if made := _constructor_of(row):
        return Write(call, "insert", (query and query.table) or _model_made_by(made), query, row, made)
    return Write(call, query.kind if query else "update", query.table if query else None, query, row)


@found_at(ir.Call)
def writes(repo: Repo, call: ir.Call) -> list[Write]:
    return [write] if (write := write_of(repo, call)) else []


def _constructor_of(row: Node | None) -> ir.Call | None:
    values = [binding.value for binding in reaching(row)] if isinstance(row, ir.Name) else [row]
    calls = (value for value in values if isinstance(value, ir.Call))
    return next(filter(_builds_row, calls), None)


def _model_made_by(made: ir.Call) -> str:
    """`User` for `new User()` and `User.build()`, and `user` for `this.userRepository.create()`."""
    if made.is_new or made.is_python:
        return made.name
    return dotted(made.receiver).rpartition(".")[2].removesuffix("Repository").removesuffix("Repo")


def _builds_row(call: ir.Call) -> bool:
    """In JavaScript, a `create` or `build` that is not awaited only makes the object."""
    return (
        call.name[:1].isupper()
        if call.is_python
        else call.is_new or (call.name in ("create", "build") and bool(call.receiver))
    )


def values_of(repo: Repo, write: Write) -> dict[str, Node]:
    """What it sets, by column. For a row's attribute, that is the whole assignment. Raw SQL is parsed for this."""
    values = dict(clauses_of(repo, write.query).written) if write.query else {}
    if write.made:
        values |= call_options(repo, write.made).values
    for assign in write.node.scope.find(ir.Assign) if write.row else ():
        target = assign.target
        is_on_row = isinstance(target, ir.Member) and dotted(target.base) == dotted(write.row)
        if (
            isinstance(target, ir.Member)
            and is_on_row
            and assign.end <= write.node.start
            and can_follow(assign, write.node)
        ):
            values[target.name] = assign
    return values


def is_same_table(first: str | None, second: str | None) -> bool:
    """A relation such as `bookings` or `booking_set` stands for its model."""
    return bool(first and second and _singular(first) == _singular(second))


def _singular(name: str) -> str:
    return name.lower().removesuffix("_set").removesuffix("s")
