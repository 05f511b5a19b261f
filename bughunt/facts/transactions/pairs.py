"""Two writes of one function that only make sense together."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.transactions.control import autocommits, controls_in, role_of
from bughunt.concepts.transactions.regions import transaction_at
from bughunt.concepts.transactions.writes import WRITE_VERBS, Write, is_same_table, values_of, write_of, writes
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import mentions_in
from bughunt.facts.summaries import Effect, calls_run_by, effects_of
from bughunt.facts.transactions.callers import is_in_transaction, may_be_in_transaction
from bughunt.facts.transactions.locks import runs_alone
from bughunt.facts.transactions.reads import reads_behind
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.resolve.variables import is_parameter, variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, can_follow, conditions_at
from bughunt.syntax.shapes import dotted, is_discarded

_AUDIT = frozenset({"audit", "audits", "history", "ledger"})
_PARTS = frozenset({"item", "items", "line", "lines", "member", "members", "membership", "memberships", "entries"})
_MOVES_AMOUNT = Pattern(
    r"""(balance|stock|quantity|qty|credits?|inventory|funds|points|seats)\w*["')\]}]*\s*([-+]|:\s*\{\s*(de|in)crement)"""
)
_LOOK_BACK = 8
_SAMPLED_FILES = 8
_FEWEST_FOR_A_HABIT = 6


class Pair(NamedTuple):
    """`bond` is "audit", "transfer", "replace" or "parts"."""

    first: Effect[Write]
    second: Effect[Write]
    bond: str


@memoised
def write_pairs(repo: Repo, module: ir.Module) -> list[Pair]:
    """At most one for each function."""
    scopes = dict.fromkeys(write.node.scope for write in writes(repo, module))
    scopes |= dict.fromkeys(call.scope for call in module.find(ir.Call, deep=True) if _names_audit(call))
    functions = (scope for scope in scopes if isinstance(scope, ir.Function))
    return list(filter(None, (_pair_in(repo, function) for function in functions)))


def _names_audit(call: ir.Call) -> bool:
    """In its own name, or in that of the module from which it is imported."""
    variable = variable_of(call.callee) if type(call.callee) is ir.Name and call.module.holds(b"audit") else None
    site = variable.own[0].site if variable else None
    source = site.source if isinstance(site, ir.Import) else ""
    return not _AUDIT.isdisjoint(words(dotted(call.callee))) or words(source)[-1:] == ("audit",)


def _pair_in(repo: Repo, function: ir.Function) -> Pair | None:
    calls = [call for call in calls_run_by(function) if not call.enclosing(ir.Catch)]
    is_audited = any(map(_names_audit, calls))
    made = list(filter(None, (_write_by(repo, call, is_audited) for call in calls)))
    for index, second in enumerate(made):
        for first in reversed(made[max(0, index - _LOOK_BACK) : index]):
            one, other = first.calls[0], second.calls[0]
            if one.end <= other.start and can_follow(one, other) and (bond := _bond(first, second)):
                return Pair(first, second, bond)
    return None


def _write_by(repo: Repo, call: ir.Call, is_audited: bool) -> Effect[Write] | None:
    """Helpers, and the rows that a session's commit writes back, matter only next to an audit record."""
    if effects := effects_of(repo, call, write_of, int(is_audited)):
        return effects[0] if _is_certain(repo, effects[0]) else None
    is_recorder = (
        type(call.callee) is ir.Name and _names_audit(call) and words(call.name)[0] in WRITE_VERBS | {"record", "write"}
    )
    if is_recorder and is_discarded(call) and not callee_of(repo, call):
        return Effect(Write(call, "insert", call.name, None), (call,))
    assigns = call.scope.find(ir.Assign) if is_audited and role_of(repo, call) == "commit" else ()
    changed = [each.target for each in assigns if isinstance(each.target, ir.Member) and always_before(each, call)]
    if read := next((read for target in changed for read in reads_behind(repo, target)), None):
        return Effect(Write(call, "update", read.query.table, None), (call,))
    handed = (each.base for each in changed if is_parameter(each.base) and dotted(each.base) not in ("self", "cls"))
    return Effect(Write(call, "update", None, None, row), (call,)) if (row := next(handed, None)) else None


def _is_certain(repo: Repo, write: Effect[Write]) -> bool:
    """A write that the function means to make: not a helper's own bookkeeping, and not the `save` of a file."""
    if not write.is_direct:
        return _is_audit(write.what) or not WRITE_VERBS.isdisjoint(words(write.calls[0].name)[:1])
    return bool(write.what.table or (write.what.row and values_of(repo, write.what)))


def _bond(first: Effect[Write], second: Effect[Write]) -> str | None:
    one, other = first.what, second.what
    if _is_audit(one) != _is_audit(other) or _is_log_of(other, one):
        is_next = first.calls[0].statement.parent is second.calls[0].statement.parent
        return "audit" if is_next or (not _is_audit(one) and always_before(first.calls[0], second.calls[0])) else None
    if not (first.is_direct and second.is_direct and always_before(one.node, other.node)):
        return None
    if is_same_table(one.table, other.table) and (one.kind, other.kind) == ("delete", "insert"):
        return "replace"
    moves = [_moves_amount(one), _moves_amount(other)]
    if all(moves) or (any(moves) and "insert" in (one.kind, other.kind)):
        return None if _is_fallback(one, other) else "transfer"
    parent, child = words(one.table or ""), words(other.table or "")
    is_part = len(child) > 1 and child[-1] in _PARTS and child[0].rstrip("s") == "".join(parent).rstrip("s")
    return "parts" if is_part and one.kind == other.kind == "insert" else None


def _is_fallback(first: Write, second: Write) -> bool:
    """Whether the second update runs only when the first changed no row."""
    stored = first.node.statement
    if not isinstance(stored, ir.Assign) or (first.kind, first.table) != (second.kind, second.table):
        return False
    for test, holds in conditions_at(second.node):
        operator, sides = (test.operator, test.operands) if isinstance(test, ir.Op) else (">", [test])
        is_on_result = dotted(sides[0]).partition(".")[0] == dotted(stored.target)
        if is_on_result and all(each.text == "0" for each in sides[1:]) and holds == (operator == "=="):
            return True
    return False


def _is_audit(write: Write) -> bool:
    return write.kind == "insert" and not _AUDIT.isdisjoint(words(write.table or ""))


def _is_log_of(record: Write, change: Write) -> bool:
    """As `grade_logs` is of `grades`."""
    *subject, last = words(record.table or "") or ("",)
    return record.kind == "insert" and last in ("log", "logs") and is_same_table("".join(subject), change.table)


def _moves_amount(write: Write) -> bool:
    texts = [write.query.sql.filled() if write.query and write.query.sql else write.node.text]
    assigns = write.node.scope.find(ir.Assign) if write.row else ()
    texts += [each.text for each in assigns if dotted(each.target).startswith(dotted(write.row) + ".")]
    return write.kind == "update" and any(_MOVES_AMOUNT.search(text) for text in texts)


def is_committed_apart(repo: Repo, pair: Pair) -> bool:
    one, other = pair.first.calls[0], pair.second.calls[0]
    if runs_alone(repo, one.module):
        return False
    guarded = other.enclosing(ir.Try)
    if guarded and guarded.handlers and not guarded.contains(one):
        return False  # The second write is best effort, or its failure is made good.
    if any(
        one.start <= each.start < other.start and always_before(each, other)
        for each in controls_in(repo, one.scope, "commit")
    ):
        return True
    around = [transaction_at(repo, one), transaction_at(repo, other)]
    if (
        all(around)
        or not (around[0] or _autocommits(repo, pair.first))
        or (around[0] and around[0].body.contains(other))
    ):
        return False
    return _autocommits(repo, pair.second) and not may_be_in_transaction(repo, other if not around[1] else one)


def _autocommits(repo: Repo, write: Effect[Write]) -> bool:
    query, call = write.what.query, write.calls[0]
    if call.is_python:
        return autocommits(repo, query) if query else write.call.name == "save" or write.call.receiver is None
    return isinstance(call.parent, ir.Await | ir.Block | ir.Return)  # Otherwise it may be built for a batch.


def breaks_habit(repo: Repo, pair: Pair) -> bool | None:
    """Whether the project as a rule calls its helper for the audit record in a transaction; None if it has no habit."""
    record = next((each for each in (pair.first, pair.second) if _is_audit(each.what)), None)
    helper = callee_of(repo, record.calls[0]) if record and not record.is_direct else None
    return _is_mostly_in_transactions(repo, helper) if helper else None


@memoised
def _is_mostly_in_transactions(repo: Repo, helper: ir.Function) -> bool | None:
    modules = filter(None, map(repo.module, repo.mentioning(helper.name, helper.module.language)[:_SAMPLED_FILES]))
    calls = [use for module in modules for use in mentions_in(module, helper.name) if resolve(repo, use) is helper]
    bare = [call for call in calls if not is_in_transaction(repo, call)]
    return 3 * len(bare) <= len(calls) if len(calls) >= _FEWEST_FOR_A_HABIT else None
