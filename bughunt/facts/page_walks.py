"""Loops that walk a table page by page with a growing offset."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.orm_pages import paged_queries
from bughunt.concepts.queries.query import Query
from bughunt.core.pattern import Pattern
from bughunt.facts.repeated_queries import sent_query
from bughunt.facts.summaries import Effect, calls_run_by, effects_of
from bughunt.resolve.calls import callee_of
from bughunt.resolve.dataflow import inputs_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_WALKER_NAME = Pattern(r"batch|page|chunk")
_POSITION = Pattern(r"offset|skip|page|start")


class PageWalk(NamedTuple):
    """`body` runs once for each page: the loop's own, or the callback given to a helper that loops."""

    node: Node
    query: Query
    body: ir.Block | ir.Function

    def writes(self, repo: Repo) -> list[Effect[Query]]:
        sent = (effect for call in calls_run_by(self.body) for effect in effects_of(repo, call, sent_query, 1))
        return [effect for effect in sent if effect.what.is_write]


def page_walks(repo: Repo, module: ir.Module) -> Iterator[PageWalk]:
    for query, loop in _walks_in(repo, module):
        yield PageWalk(query.node, query, loop.body)
    for call in module.find(ir.Call, deep=True):
        callback = call.args[-1] if call.args else None
        if isinstance(callback, ir.Function) and _WALKER_NAME.search(call.name) and (helper := callee_of(repo, call)):
            yield from (
                PageWalk(call, q, callback) for q, loop in _walks_in(repo, helper.module) if loop.scope is helper
            )


@memoised
def _walks_in(repo: Repo, module: ir.Module) -> list[tuple[Query, ir.Loop]]:
    found = []
    for query in paged_queries(repo, module):
        assert query.offset is not None
        place = query.node if query.options else query.offset
        loops = (node for node in place.ancestors() if isinstance(node, ir.Loop) and node.body.contains(place))
        if (loop := next(loops, None)) and loop.module is module and _advances(loop, query.offset):
            found.append((query, loop))
    return found


def _advances(loop: ir.Loop, offset: Node) -> bool:
    if isinstance(loop.source, ir.Call) and loop.source.name in ("range", "count"):
        return any(binding.site is loop for binding in inputs_of(offset))
    return any(
        _POSITION.search(dotted(each.target))
        and (each.operator == "+=" or dotted(each.target) in (each.value.text if each.value else ""))
        for each in loop.find(ir.Assign)
    )
