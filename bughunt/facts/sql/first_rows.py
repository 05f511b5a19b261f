"""Reads that give one row or nothing, and the helpers that return such a row."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.absence import first_unguarded, is_dereferenced, is_item_taken, is_tested
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import fetch_of
from bughunt.concepts.queries.results import result_pieces, uses_of_binding
from bughunt.concepts.queries.statements import statement_of
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import MAX_FILES
from bughunt.facts.sql.nulls import is_single_aggregate
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, user_of

_TELLING_WORDS = 5
_COUNTED = Pattern(r"\b(a?exists|a?count|sum|max|min|avg)\(")
_SIZES = ("length", "rowCount", "rowcount")


class FirstRow(NamedTuple):
    """`holders` are the expressions and targets that hold the row, which is absent when `query` matches nothing."""

    query: Query
    holders: list[Node]


def holders_of(value: Node) -> list[Node]:
    """An expression, and the reads of the variable that it is assigned to."""
    outer, user = user_of(value)
    is_kept = isinstance(user, ir.Assign) and user.value is outer and user.operator == "="
    return [value, *(uses_of_binding(user.target) if isinstance(user, ir.Assign) and is_kept else ())]


def first_failing(holders: list[Node]) -> Node | None:
    """The first use that fails when there is no row, unless a test comes before it."""
    return first_unguarded(holders, (each for each in holders if is_dereferenced(each) or is_item_taken(each)))


@memoised
def first_row_of(repo: Repo, call: ir.Call, depth: int = CALL_DEPTH) -> FirstRow | None:
    """The row that a query, or a helper that returns a query's row as it is, may fail to give."""
    if query := query_of(repo, call):
        return FirstRow(query, holders) if (holders := _own_holders(repo, query)) else None
    if not depth:
        return None
    # A call that is handed a function, such as one that opens a transaction, returns what that returns.
    handed = (
        definition_of(repo, each) for each in call.args if isinstance(each, ir.Function) or _is_local_function(each)
    )
    function = next(handed, None) or callee_of(repo, call) or _only_method_named(repo, call)
    if not isinstance(function, ir.Function) or function.is_generator or _promises_a_row(function):
        return None
    for inner in function.find(ir.Call):
        is_candidate = query_of(repo, inner) or _is_returned(holders_of(inner))
        if is_candidate and (row := first_row_of(repo, inner, depth - 1)) and _is_returned(row.holders):
            return FirstRow(row.query, holders_of(call))
    return None


def _only_method_named(repo: Repo, call: ir.Call) -> ir.Function | None:
    """Where the receiver's type is unknown, a long name that one class alone defines still tells the method."""
    if call.receiver is None or len(words(call.name)) < _TELLING_WORDS or resolve(repo, call.receiver):
        return None
    paths = repo.mentioning(call.name, call.module.language)
    modules = filter(None, map(repo.module, paths if len(paths) <= MAX_FILES else ()))
    methods = [each for module in modules for each in module.find(ir.Function) if each.name == call.name]
    return methods[0] if len(methods) == 1 and methods[0].owner else None


def _is_local_function(node: Node) -> bool:
    variable = variable_of(node)
    return bool(variable and variable.scope is node.scope and isinstance(variable.own[0].site, ir.Function))


def _promises_a_row(function: ir.Function) -> bool:
    """An annotation that leaves None out says that the author knows the row to be there."""
    declared = function.returns
    return declared is not None and not any(word in declared.text for word in ("None", "Optional", "null", "undefined"))


def _is_returned(holders: list[Node]) -> bool:
    is_handed_back = any(isinstance(user_of(holder)[1], ir.Return) for holder in holders)
    return is_handed_back and not any(map(is_tested, holders))


def _own_holders(repo: Repo, query: Query) -> list[Node]:
    if query.sql is None and query.kind != "select":
        return []
    if query.sql is None and query.rows in ("first", "optional"):
        is_chained = query.traits.get("chains_relations") and isinstance(query.node.parent, ir.Member)
        return [] if is_chained else holders_of(query.node)
    if query.rows in ("one", "none") or query.kind == "other":
        return []
    pieces = result_pieces(repo, query)
    wholes = [piece.node for piece in pieces if piece.shape in ("rows", "result", "cursor")]
    if any(map(_is_measured, wholes)) or (fetch_of(repo, query.node) and _counts_rows(query.node)):
        return []
    return [piece.node for piece in pieces if piece.shape == "row"]


def _is_measured(rows: Node) -> bool:
    user = user_of(rows)[1]
    is_sized = isinstance(user, ir.Member) and user.name in _SIZES
    return is_sized or is_tested(rows) or (isinstance(user, ir.Call) and dotted(user.callee) == "len")


def _counts_rows(call: ir.Call) -> bool:
    return any(member.name in _SIZES for member in call.scope.find(ir.Member))


def can_match_nothing(repo: Repo, query: Query) -> bool:
    """False for an aggregate, a plain INSERT and the like, after a count of the rows, and for unreadable SQL."""
    if query.sql is None:
        earlier = query.node.module.source[query.node.scope.start : query.node.end].decode(errors="replace")
        return not query.has_step("aggregate", "subquery") and not _COUNTED.search(earlier)
    statement = statement_of(repo, query)
    root = statement.root if statement else None
    if root is None or root.kind == "insert":
        return root is not None and root.on_conflict == "nothing"
    reads_a_table = bool(root.sources and root.sources[0].table)
    return reads_a_table and not is_single_aggregate(root)
