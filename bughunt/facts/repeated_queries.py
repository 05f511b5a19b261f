"""The queries that an iteration sends once for each item."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bughunt.concepts.effects.outside import outside_effect_of
from bughunt.concepts.iterations import Iteration
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.orm_chains import is_own_setting
from bughunt.concepts.queries.query import Query
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.summaries import Effect, calls_run_by, effects_in, effects_of
from bughunt.resolve.calls import arguments_by_param
from bughunt.resolve.constants import items_of
from bughunt.resolve.dataflow import depends_on_site, inputs_of, source_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of, resolve
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_discarded, is_null, next_call, string_of

_BATCHES = frozenset(
    {"batch", "batches", "batched", "chunk", "chunks", "chunked", "partition", "pages", "range", "count"}
)
_VIEWS = frozenset({"enumerate", "zip", "items", "values", "entries", "keys"})
_QUICK = frozenset({"fetchone", "fetchall", "first", "all", "scalars"})
_CATALOGUES = ("pg_", "sqlite_")
_MOST_CALLS = 3
_CACHED = Pattern(r"cache|memo|loader|\.has\(")


def sent_query(repo: Repo, call: ir.Call) -> Query | None:
    query = query_of(repo, call)
    return query if query and query.is_run and query.kind != "other" and not query.is_resumed else None


def _run_query(repo: Repo, call: ir.Call) -> Query | None:
    """Also a lazy query that is kept in a variable only to be gone through."""
    query = query_of(repo, call)
    is_kept = (
        query
        and query.is_whole
        and not query.is_resumed
        and query.kind == "select"
        and isinstance(call.parent, ir.Assign)
    )
    return query if is_kept and call.is_python else sent_query(repo, call)


def listed_by(iteration: Iteration) -> Node:
    """The collection, without the `enumerate(…)` or `.values()` around it."""
    collection = iteration.collection
    while isinstance(collection, ir.Call) and collection.name in _VIEWS:
        collection = collection.argument(0) or collection.receiver or collection.callee
    return collection


def statements_of_body(iteration: Iteration) -> Sequence[Node | None]:
    return (iteration.body.body if isinstance(iteration.body, ir.Function) else iteration.body).children()


def is_open_ended(repo: Repo, iteration: Iteration) -> bool:
    """False for a few constants, and for batches, pages and attempts, where a query each time is the point."""
    collection = listed_by(iteration)
    if isinstance(iteration.node, ir.Loop) and iteration.node.is_async and not collection.is_python:
        return False  # A stream, whose pace something else sets.
    if isinstance(iteration.body, ir.Block) and (always_exits(iteration.body) or _is_search(iteration.body)):
        return False
    definition = definition_of(repo, collection)
    if (
        items_of(repo, collection)
        or isinstance(definition, ir.Class)
        or (isinstance(definition, ir.Record) and definition.fields)
    ):
        return False
    name = dotted(collection).rpartition(".")[2]
    item = iteration.item.target if isinstance(iteration.item, ir.Loop | ir.Param) else None
    spelled = (*words(name), *words(dotted(item)), *(words(definition.name) if isinstance(definition, ir.Call) else ()))
    is_indexing = (
        isinstance(collection, ir.Call)
        and collection.name == "range"
        and len(collection.args) == 1
        and "len(" in collection.text
    )
    return not name[:1].isupper() and (is_indexing or _BATCHES.isdisjoint(spelled))


def _sources_of(collection: Node) -> list[Node]:
    return [collection, *filter(None, map(source_of, inputs_of(collection)))]


def rows_behind(repo: Repo, iteration: Iteration) -> Query | None:
    """The query that the items come from, so that they grow with the data."""
    calls = (call for each in _sources_of(iteration.collection) for call in each.find(ir.Call))
    found = (each.what for call in calls for each in effects_of(repo, call, query_of, 1))
    return next((query for query in found if query.kind == "select" and query.rows == "many"), None)


def is_part_of_a_write(repo: Repo, loop: Node) -> bool:
    """Whether the function goes on to write or commit. People do that far less often than they list things."""
    later = (call for call in loop.scope.find(ir.Call) if call.start >= loop.end)
    return any(call.name == "commit" or ((query := query_of(repo, call)) and query.is_write) for call in later)


def _is_search(body: ir.Block) -> bool:
    """A loop that stops at the first item that passes a test."""
    last = body.statements[-1] if body.statements else None
    return isinstance(last, ir.If) and any(isinstance(each, ir.Return | ir.Jump) for each in last.then.statements)


def may_wait_per_item(repo: Repo, iteration: Iteration) -> bool:
    """A local test, which spares following the helpers of most loops: is the item handed to a call that can query?"""
    body, loop = iteration.body, iteration.node
    is_gathered = (
        isinstance(loop, ir.Call)
        and loop.name != "filter"
        and b"Promise.all" in loop.module.source[loop.scope.start : loop.scope.end]
    )
    can_wait = loop.is_python or is_gathered or bool(body.find(ir.Await))
    if not isinstance(body, ir.Block | ir.Function) or iteration.item is None:
        return can_wait
    calls = (call for call in calls_run_by(body) if can_wait or query_of(repo, call))
    return any(depends_on_site(call, iteration.item) for call in calls)


def queries_in(repo: Repo, iteration: Iteration) -> list[Effect[Query]]:
    """Every query sent from the body, through helpers too."""
    body = iteration.body
    if isinstance(body, ir.Block | ir.Function):
        return [effect for call in calls_run_by(body) for effect in effects_of(repo, call, _run_query)]
    callback = resolve(repo, body)
    if isinstance(callback, ir.Function) and isinstance(iteration.node, ir.Call):
        return [Effect(each.what, (iteration.node, *each.calls)) for each in effects_in(repo, callback, _run_query)]
    return []


def does_other_work(repo: Repo, iteration: Iteration, sent: list[Effect[Query]]) -> bool:
    """Whether each item also costs a write, a message or some other wait, beside which one query is nothing."""
    if any(effect.what.is_write or effect.what.locks for effect in sent):
        return True
    on_the_way = {call for effect in sent for call in effect.calls}
    helpers = {call.function for effect in sent for call in effect.calls[1:]}
    for body in (iteration.body, *filter(None, helpers)):
        for call in calls_run_by(body):
            is_other_wait = isinstance(call.parent, ir.Await) and not any(
                call.contains(each) or (each.receiver and each.receiver.contains(call))
                for each in on_the_way
                if each.module is call.module
            )
            if (is_other_wait and call.name not in _QUICK) or outside_effect_of(repo, call):
                return True
    return False


def is_per_item(iteration: Iteration, effect: Effect[Query]) -> bool:
    """Whether the item picks the query's rows, and nothing on the way keeps it from running for most items."""
    if len(effect.calls) > _MOST_CALLS or any(_is_rare(call, iteration.body) for call in effect.calls):
        return False
    carriers = [iteration.item] if iteration.item else []
    for call, inner in zip(effect.calls, effect.calls[1:], strict=False):
        helper = _outermost_function(inner)
        if _is_cached(helper, inner) or (is_discarded(call) and call is not iteration.node):
            return False
        if call is iteration.node:
            carriers = list(helper.params[:1])
        elif call.receiver and _carries(call.receiver, carriers):
            carriers = [*helper.params[: helper.is_python], helper]
        else:
            carriers = [param for param, value in arguments_by_param(call, helper).items() if _carries(value, carriers)]
        if any(_is_optional_part(test, carriers) for test, _ in conditions_at(inner)):
            return False
    query = effect.what
    if (follower := next_call(query.node)) and follower.name in ("delete", "destroy"):
        return False  # Loaded so that the model's hooks run.
    if query.has_step("unique") and query.kind == "select" and isinstance(iteration.node, ir.Call):
        return False  # Prisma sends the unique reads of one tick as one query.
    if (walker := iteration.node.function) and any(call.name == walker.name for call in calls_run_by(iteration.body)):
        return False  # A walk down a tree, which no plain IN can replace.
    is_told_table = query.sql is not None and any("table" in words(dotted(hole)) for hole in query.sql.holes)
    is_own_table = query.model and not is_own_setting(query.model) and _carries(query.model, carriers)
    if (query.table is None and not is_told_table) or is_own_table or query.offset:
        return False
    if is_told_table and query.sql and any(_carries(hole, carriers) for hole in query.sql.holes):
        return False  # Each item has a table of its own.
    if (query.table or "").startswith(_CATALOGUES) or query.kind == "upsert":
        return False
    if query.sql:
        given = [
            part
            for value in query.params or [each for each in query.node.args if isinstance(each, ir.Record)]
            for part in (value.children() if isinstance(value, ir.Record | ir.List) else [value])
        ]
        varying = sum(_carries(value, carriers) for value in (*filter(None, given), *query.sql.holes))
        return varying == 1 if query.kind == "update" else varying > 0
    if query.kind == "insert":
        return False  # An ORM's own insert runs hooks and returns keys, which a bulk insert may not.
    if any(_carries(value, carriers) for value in query.written.values()):
        return False  # Few ORMs can give each row its own values in one statement.
    keyed = [each for each in query.filters if each.value and _carries(each.value, carriers)]
    return any(each.operator == "=" for each in keyed) and all(each.operator != "in" for each in keyed)


def _is_optional_part(test: Node, carriers: Sequence[Node]) -> bool:
    """Whether a helper asks if the item has some part at all, as many will not."""
    subject = test.operands[0] if isinstance(test, ir.Op) and any(map(is_null, test.operands)) else test
    return (
        isinstance(subject, ir.Name | ir.Member)
        and not dotted(subject).endswith("length")
        and _carries(subject, carriers)
    )


def _is_cached(helper: ir.Function, call: ir.Call) -> bool:
    """By a decorator, or by an early return of what is already known."""
    signs = [*map(dotted, helper.decorators), *(test.text for test, holds in conditions_at(call) if not holds)]
    return any(map(_CACHED.search, signs))


def _outermost_function(call: ir.Call) -> ir.Function:
    """The helper that holds a call, which may sit in one of its callbacks."""
    function = call.function
    while function and function.function and isinstance(function.parent, ir.Call):
        function = function.function
    assert function is not None
    return function


def _carries(value: Node, carriers: Sequence[Node]) -> bool:
    """A Function among the carriers stands for its `this`."""
    if any(isinstance(each, ir.Function) for each in carriers) and any(n.id == "this" for n in value.find(ir.Name)):
        return True
    return any(depends_on_site(value, site) for site in carriers)


def _is_rare(call: ir.Call, body: Node) -> bool:
    return any(isinstance(node, ir.Catch | ir.Raise) or _is_fallback(node, call) for node in _around(call, body))


def _around(call: ir.Call, body: Node) -> Iterator[Node]:
    for node in call.ancestors():
        if node is body or (isinstance(node, ir.Function) and not isinstance(node.parent, ir.Call)):
            return
        yield node


def _is_fallback(node: Node, call: ir.Call) -> bool:
    """`known ?? await load()`, or a branch taken only when something is not already at hand."""
    if isinstance(node, ir.Op) and node.operator in ("or", "??", "default"):
        return not node.operands[0].contains(call)
    if isinstance(node, ir.Op) and node.operator == "?:":
        return node.operands[2].contains(call)
    if isinstance(node, ir.If) and not node.test.contains(call):
        test = node.test if isinstance(node.test, ir.Op) else None
        is_negative = test is not None and (
            test.operator in ("not", "not in", ">=") or (test.operator == "==" and not string_of(test.operands[1]))
        )
        return is_negative or not node.then.contains(call)
    return False
