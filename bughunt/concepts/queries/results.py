"""Follows a query's result through the code that reads it, down to its rows and their fields."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.iterations import iteration_of
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import fetch_of, sender_model
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import reaching, uses_reached_by
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, user_of

Key = str | int
_MAX_PIECES = 300


class Piece(NamedTuple):
    """An expression, or a destructuring target, that holds part of a result.

    `shape` is one of the `result` values of a driver's model, "item" for a row that a loop has reached,
    or "field", whose name or position is `key`.
    """

    node: Node
    shape: str
    key: Key = 0


@memoised
def result_pieces(repo: Repo, query: Query) -> list[Piece]:
    return pieces_of([piece for piece in _whole_results(repo, query) if piece.shape])


def pieces_of(wholes: list[Piece]) -> list[Piece]:
    """These, and every part that the code takes from them."""
    pieces = list(wholes)
    for piece in pieces:
        if len(pieces) < _MAX_PIECES:
            pieces += _following(piece)
    return pieces


def _whole_results(repo: Repo, query: Query) -> Iterator[Piece]:
    call = query.node
    if query.sql is None:
        user = user_of(call)[1]
        is_unpacked = isinstance(user, ir.Assign) and isinstance(user.target, ir.List)
        wants_one = query.limit or is_unpacked or (isinstance(user, ir.Index) and bool(query.table and query.filters))
        yield Piece(call, "rows" if query.rows == "many" and query.is_run and wants_one else "")
        return
    if fetch := fetch_of(repo, call):
        yield Piece(fetch[0], fetch[1].get("result", ""))
        return
    shape, callback = _shape_of(repo, query), call.args[-1] if call.args else None
    if isinstance(callback, ir.Function) and not call.is_python:
        yield from (Piece(param.target, shape) for param in callback.params[1:2])
        return
    yield Piece(call, "field" if shape == "value" else shape)
    block = call.statement.parent
    if shape == "cursor" and isinstance(block, ir.Block):
        following = block.statements[block.statements.index(call.statement) + 1 :][:1]
        sources = (loop.source for each in following for loop in each.find(ir.Loop)[:1])
        yield from (Piece(source, shape) for source in sources if source and dotted(source) == dotted(call.receiver))


def _shape_of(repo: Repo, query: Query) -> str:
    """By the driver's model; failing that, by what most drivers of the language give."""
    call, model = query.node, sender_model(repo, query)
    if model and model.get("runs"):
        return {"first": "row", "many": "rows"}.get(query.rows, "")
    if model:
        return str(model.get("result", ""))
    if call.is_python:
        return "cursor" if call.name == "execute" else ""
    return "rows" if call.is_tagged or call.name.startswith("$") else "result"


def uses_of_binding(target: Node) -> list[ir.Name]:
    """The reads of a variable that can only see the value that this target was given."""
    seen = ((use, [each for each in reaching(use) if not each.is_bare_declaration]) for use in uses_reached_by(target))
    return [use for use, bindings in seen if [binding.target for binding in bindings] == [target]]


def _following(piece: Piece) -> Iterator[Piece]:
    node = piece.node
    if isinstance(node, ir.Record):
        yield from (part for field in node.fields for part in _part(piece, field.key, field.value))
    elif isinstance(node, ir.List):
        yield from (part for position, item in enumerate(node.items) for part in _part(piece, position, item))
    elif uses := uses_of_binding(node):
        yield from (piece._replace(node=use) for use in uses)
    else:
        yield from _taken_by_user(piece)


def _taken_by_user(piece: Piece) -> Iterator[Piece]:
    value, user = user_of(piece.node)
    method = next_call(value)
    iteration = iteration_of(method or user) if user and piece.shape in ("rows", "cursor") else None
    if iteration and iteration.collection is value:
        if isinstance(iteration.item, ir.Loop | ir.Param) and iteration.item.target and iteration.item is not value:
            is_keys = isinstance(iteration.item, ir.Loop) and iteration.item.kind != "each"
            yield from () if is_keys else [Piece(iteration.item.target, "item")]
    elif isinstance(user, ir.Assign) and user.value is value and user.operator == "=":
        yield piece._replace(node=user.target)
    elif isinstance(user, ir.Member) and not method:
        yield from _part(piece, user.name, user)
    elif isinstance(user, ir.Index) and user.base is value and isinstance(user.key, ir.Literal):
        yield from _part(piece, user.key.value, user)


def _part(whole: Piece, key: object, node: Node) -> Iterator[Piece]:
    if isinstance(node, ir.Spread | ir.Op) or not isinstance(key, Key):
        return  # A rest element, or a target with a default.
    is_pair = whole.shape == "pair" or (whole.shape == "result" and dotted(node) == "rows")
    if (whole.shape, key) == ("result", "rows") or (is_pair and key == 0):
        yield Piece(node, "rows")
    elif whole.shape == "rows" and isinstance(key, int):
        yield Piece(node, "row")
    elif whole.shape in ("row", "item"):
        yield Piece(node, "field", key)
