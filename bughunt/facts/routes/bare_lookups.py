"""The rows that a handler picks by a client's id alone, and whether it ever asks whose they are."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.routes.caller import caller_in, chain_from, feeding, hands_over_request
from bughunt.concepts.routes.guard_names import level_by_name
from bughunt.concepts.routes.guards import guards_in
from bughunt.concepts.routes.inputs import client_values_in
from bughunt.concepts.routes.middleware import wrapper_mentions
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.effective import is_in_body, own_guards
from bughunt.facts.routes.lookups import Lookup, is_id, lookup_by
from bughunt.facts.routes.objects import is_vetted_as_param
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import is_discarded, user_of

Keys = tuple[str, ...]
_OWNING = Pattern(r"(?-i:_id|Id|\.id|\.pk)\b|owner|user|author")
_VETS = Pattern(
    r"check|verify|assert|ensure|validate|require|authori[sz]|permi|access|belong|guard|raise|throw|^(is|has|can)"
)
_TESTS = ("not", "==", "!=")
_CONTINUATIONS = ("then", "catch", "finally")


class BareLookup(NamedTuple):
    lookup: Lookup
    keys: Keys
    """The id's way within the request."""

    @property
    def name(self) -> str:
        key = self.lookup.key
        return key.id if isinstance(key, ir.Name) else self.keys[-1]


@memoised
def bare_lookups(repo: Repo, handler: ir.Function) -> list[BareLookup]:
    """The first for each of the request's ids."""
    found: dict[Keys, BareLookup] = {}
    for key, keys in _client_reads(repo, handler):
        calls = (each for each in key.ancestors() if isinstance(each, ir.Call) and each.scope is key.scope)
        for call in calls if keys and keys not in found else ():
            if (lookup := lookup_by(repo, call, key)) and (query_of(repo, call) or not _is_anchored(repo, call, keys)):
                found[keys] = BareLookup(lookup, keys)
                break
    return list(found.values())


def is_unquestioned(repo: Repo, route: Route, bare: BareLookup) -> bool:
    """Whether the row is put to use, and neither the handler nor anything before it could refuse it."""
    if not bare.lookup.is_write and query_of(repo, bare.lookup.call) and _is_only_probed(bare.lookup.call):
        return False
    return not any(questions_about(repo, route.handler, bare)) and not _is_vetted_outside(repo, route, bare)


def _is_only_probed(fetch: ir.Call) -> bool:
    """Whether nothing is learnt but that the row exists."""
    _, holder = user_of(fetch)
    row = variable_of(holder.target) if isinstance(holder, ir.Assign) else None
    if row is None:
        return is_discarded(fetch)
    tests = (each.parent for each in row.uses)
    return all(isinstance(each, ir.If) or (isinstance(each, ir.Op) and each.operator in _TESTS) for each in tests)


def _is_vetted_outside(repo: Repo, route: Route, bare: BareLookup) -> bool:
    """Whether a wrapper or an inherited guard is told the row's model or id, or reads that id for itself."""
    key, guards = bare.keys[-1], [each.node for each in own_guards(repo, route) if not is_in_body(route, each)]
    is_told_model = any(name.id == bare.lookup.model for each in guards for name in each.find(ir.Name))
    if is_told_model or is_vetted_as_param(repo, route, key):
        return True
    applied = (each for each in route.wrappers if not each.contains(route.handler))
    own = [each for each in applied if isinstance(definition_of(repo, getattr(each, "callee", each)), ir.Function)]
    return any(wrapper_mentions(repo, each, key) for each in (*guards, *own))


def questions_about(repo: Repo, handler: ir.Function, bare: BareLookup) -> Iterator[Node]:
    """Every comparison, test and call that could refuse the id or its row, for whatever reason."""
    fetch, keys = bare.lookup.call, bare.keys

    def is_involved(node: Node) -> bool:
        is_in_callback = node.scope is not fetch.scope and fetch.statement.contains(node) and node.start >= fetch.end
        return is_in_callback or holds(repo, node, keys)

    for branch in handler.find(ir.If, deep=True):
        if is_involved(branch.test) and caller_in(repo, branch.test):
            yield branch.test
    for op in handler.find(ir.Op, deep=True):
        is_comparison = op.operator in ("==", "!=", "in", "not in") and not fetch.contains(op)
        is_open = is_comparison and not any(isinstance(each, ir.Literal) for each in op.operands)
        if is_open and is_involved(op) and (_is_anchored(repo, op, keys) or _OWNING.search(op.text)):
            yield op
    for call in handler.find(ir.Call, deep=True):
        is_apart = not fetch.contains(call) and not (call.contains(fetch) and call.name in _CONTINUATIONS)
        if is_apart and is_involved(call) and _may_vet(repo, call, bare):
            yield call
    yield from (each.node for each in guards_in(repo, handler, 2) if not each.is_inline and is_involved(each.node))


def _may_vet(repo: Repo, call: ir.Call, bare: BareLookup) -> bool:
    if level_by_name(repo, call):
        return True
    is_earlier, branch = call.end <= bare.lookup.call.start, call.enclosing(ir.If)
    if is_earlier and query_of(repo, call):
        return True
    may_decide = is_earlier or _VETS.search(call.name) or (branch is not None and branch.test.contains(call))
    return bool(may_decide) and (hands_over_request(call) or _is_anchored(repo, call, bare.keys))


def holds(repo: Repo, node: Node, keys: Keys) -> bool:
    """Whether an expression holds a value of the request, or something that was fetched by it."""
    return any(keys[: len(held)] == held for each in feeding(node) for _, held in _client_reads(repo, each))


def ids_in(repo: Repo, node: Node) -> list[Keys]:
    return list(
        dict.fromkeys(
            keys for read, keys in _client_reads(repo, node) if keys and (is_id(keys[-1]) or is_id(read.text))
        )
    )


def _is_anchored(repo: Repo, node: Node, keys: Keys) -> bool:
    """Whether it has the caller, or another of the request's ids, to hold a row against."""
    has_other = any(other != keys for each in feeding(node) for other in ids_in(repo, each))
    return has_other or caller_in(repo, node) is not None or (isinstance(node, ir.Call) and hands_over_request(node))


@memoised
def _client_reads(repo: Repo, node: Node) -> list[tuple[Node, Keys]]:
    reads = map(_read_at, node.find(ir.Name, deep=True))
    found = ((read, value.keys) for read in reads for value in client_values_in(repo, read))
    return [(read, keys[keys[:1] == ("kwargs",) :]) for read, keys in found]  # A view's `kwargs` are its parameters.


def _read_at(name: ir.Name) -> Node:
    """`request.args.get("id")` for its `request`."""
    chain = chain_from(name)
    return chain.parent if isinstance(chain.parent, ir.Call) and chain.parent.callee is chain else chain
