"""Helpers that take a transaction if they are given one, and otherwise use the shared client."""

from __future__ import annotations

from copy import copy

from bughunt.concepts.queries.query import Query
from bughunt.facts.summaries import Effect
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import is_null


def query_as_called(repo: Repo, effect: Effect[Query]) -> Query:
    """The helper's query with the handle that it falls back on, where its caller leaves that parameter out."""
    query = effect.what
    if effect.is_direct or query.handle is None or query.node.is_python:
        return query
    offered, fallback = _choice_behind(query.handle)
    call, param = effect.calls[-2], _only_site(offered)
    callee = callee_of(repo, call)
    if (
        callee is None
        or not isinstance(param, ir.Param)
        or param not in callee.params
        or param.target.text != offered.text
    ):
        return query
    if any(isinstance(each, ir.Spread) for each in call.args) or param in arguments_by_param(call, callee):
        return query
    as_called = copy(query)
    as_called.handle = fallback if param.default is None or is_null(param.default) else param.default
    return as_called


def _choice_behind(handle: Node) -> tuple[Node, Node | None]:
    """The two sides of `tx ?? db`, written in place or kept in a variable; else the handle alone."""
    site = _only_site(handle)
    choice = site.value if isinstance(site, ir.Assign) and site.target.text == handle.text else handle
    if isinstance(choice, ir.Op) and choice.operator in ("or", "??") and len(choice.operands) == 2:
        return choice.operands[0], choice.operands[1]
    return handle, None


def _only_site(name: Node) -> Node | None:
    variable = variable_of(name)
    return variable.own[0].site if variable and len(variable.bindings) == 1 else None
