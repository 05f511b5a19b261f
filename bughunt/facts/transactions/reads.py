"""Which read a value or a decision rests on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.query import Query
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of
from bughunt.resolve.dataflow import source_of
from bughunt.resolve.repo import Repo, memoised, memoised_cyclic
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, always_exits, can_follow, conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_discarded, root_of

_FETCHES = frozenset({"fetchone", "fetchall"})
_CONVERSIONS = frozenset(
    {"len", "int", "float", "bool", "list", "Decimal", "Number", "parseInt", "parseFloat", "get", "round"}
)
_LOOKS_UP = frozenset(
    {"get", "find", "select", "fetch", "load", "read", "by", "count", "exists", "has", "next", "lookup", "taken"}
)
_ORDERINGS = frozenset({"<", "<=", ">", ">="})
_LIMIT = Pattern(r"limit|quota|maximum|max_")
_ENFORCES_LIMIT = Pattern(r"(throw|raise|assert|check|ensure|enforce)(?!\w*rate)\w*(limit|quota)")


class Read(NamedTuple):
    """`site` is the call in the asking function: the query itself, or the helper that returns its result."""

    query: Query
    site: ir.Call

    @property
    def text(self) -> str:
        """The SQL, or the chain as it is written."""
        return self.query.sql.filled() if self.query.sql else self.query.node.text


class Check(NamedTuple):
    """A test on a read's result. `found` is what the test established: "nothing", "something" or "a bound"."""

    read: Read
    test: Node
    found: str


def reads_behind(repo: Repo, value: Node) -> list[Read]:
    """The selects whose results make up the value, through variables, arithmetic, fetches and look-up helpers."""
    return [read for read in _behind(repo, value) if read.query.kind == "select"]


def _behind(repo: Repo, value: Node) -> list[Read]:
    """With updates too, whose count of rows tells whether a row exists."""
    return _reads(repo, value) or []


@memoised_cyclic
def _reads(repo: Repo, value: Node) -> list[Read] | None:
    if isinstance(value, ir.Call):
        return _of_call(repo, value)
    if isinstance(value, ir.Member) and value.name == "rowcount":
        return _last_sent(repo, value.base)
    if isinstance(value, ir.Name):
        bindings = (each for each in reaching(value)[-3:] if each.site.function)
        parts = [each.site if _is_augmented(each.site) else source_of(each) for each in bindings]
    elif isinstance(value, ir.Assign):
        parts = [value.value, value.target if _is_augmented(value) else None]
    elif isinstance(value, ir.Member | ir.Index | ir.Op | ir.Await | ir.Spread | ir.List | ir.Template):
        parts = list(value.children())
    else:
        return []
    return list(dict.fromkeys(read for part in parts if part for read in _behind(repo, part)))


def _is_augmented(site: Node) -> bool:
    return isinstance(site, ir.Assign) and site.operator != "="


def _of_call(repo: Repo, call: ir.Call) -> list[Read]:
    if query := query_of(repo, call):
        return [Read(query, call)] if query.kind in ("select", "update") else []
    if call.name in _FETCHES and isinstance(call.receiver, ir.Name | ir.Member):
        return _last_sent(repo, call.receiver)
    if call.receiver and (reads := reads_behind(repo, call.receiver)) and not root_of(call).text[:1].isupper():
        return reads if call.name in _CONVERSIONS | _FETCHES or isinstance(call.receiver, ir.Call) else []
    if call.name in _CONVERSIONS and call.receiver is None and call.args:
        return reads_behind(repo, call.args[0])
    callee = None if _LOOKS_UP.isdisjoint(words(call.name)) else callee_of(repo, call)
    results = [each.value for each in callee.find(ir.Return) if each.value] if callee else []
    return [Read(read.query, call) for result in results[-1:] for read in reads_behind(repo, result)]


def _last_sent(repo: Repo, cursor: Node) -> list[Read]:
    calls = (call for call in reversed(cursor.scope.find(ir.Call)) if call.name == "execute")
    sent = next(
        (call for call in calls if dotted(call.receiver) == dotted(cursor) and always_before(call, cursor)), None
    )
    return _behind(repo, sent or cursor)


def checks_before(repo: Repo, node: ir.Call) -> Iterator[Check]:
    """The reads whose outcome decided that the node runs."""
    for test, holds in conditions_at(node):
        found = _outcome(test, holds)
        reads = _behind(repo, test) if found == "nothing" else reads_behind(repo, test)
        yield from (Check(read, test, found) for read in reads)
    for test in _limit_tests(repo, node):
        yield from (Check(read, test, "a bound") for read in reads_behind(repo, test))
    handler = node.enclosing(ir.Catch)
    if handler and isinstance(handler.parent, ir.Try) and any(is_not_found(each) for each in handler.types):
        for call in handler.parent.body.find(ir.Call):
            if (query := query_of(repo, call)) and query.kind == "select":
                yield Check(Read(query, call), handler.types[0], "nothing")


def _limit_tests(repo: Repo, node: ir.Call) -> Iterator[Node]:
    """Limits that only some paths test, as for one plan, and counts handed to a helper that enforces a limit."""
    branches, calls = _limits_in(repo, node.scope)
    for branch in branches:
        if branch.end <= node.start and not always_before(branch, node) and can_follow(branch.test, node):
            yield branch.test
    for call in calls:
        if always_before(call, node):
            yield from (name for argument in (*call.args, *call.keywords) for name in argument.find(ir.Name))


@memoised
def _limits_in(repo: Repo, scope: ir.Scope) -> tuple[list[ir.If], list[ir.Call]]:
    return (
        [branch for branch in scope.find(ir.If) if _refuses_at_limit(branch.test)],
        [call for call in scope.find(ir.Call) if _ENFORCES_LIMIT.match(call.name) and is_discarded(call)],
    )


def _refuses_at_limit(test: Node) -> bool:
    branch = test.parent
    is_ceiling = isinstance(test, ir.Op) and test.operator in (">", ">=")
    return is_ceiling and isinstance(branch, ir.If) and always_exits(branch.then) and bool(_LIMIT.search(branch.text))


def is_not_found(error: Node) -> bool:
    return dotted(error).endswith(("DoesNotExist", "NoResultFound"))


def _outcome(test: Node, holds: bool) -> str:
    if not isinstance(test, ir.Op):
        return "something" if holds else "nothing"
    if test.operator == ">=" and _refuses_at_limit(test):
        return "a bound"
    other = test.operands[-1]
    edge = (test.operator, other.value or 0) if isinstance(other, ir.Literal) else None
    if edge in (("==", 0), ("<", 1), ("<=", 0)):
        return "nothing" if holds else "something"
    if edge in (("!=", 0), (">", 0), (">=", 1)):
        return "something" if holds else "nothing"
    return "a bound" if test.operator in _ORDERINGS or edge in (("==", 1), ("!=", 1)) else ""
