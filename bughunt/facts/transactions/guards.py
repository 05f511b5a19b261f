"""Writes that run only because a test on an earlier read came out one way."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.clauses import clauses_of
from bughunt.concepts.transactions.writes import WRITE_VERBS, Write, is_same_table, values_of, write_of
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.summaries import effects_of
from bughunt.facts.transactions.reads import Check, checks_before
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import is_null

_COUNTS = Pattern(r"count|\bsum\b|\blen\(|\.length\b")


class GuardedWrite(NamedTuple):
    """`call` is the write itself, or the helper that makes it."""

    call: ir.Call
    write: Write
    check: Check

    @property
    def is_on_table_read(self) -> bool:
        read = self.check.read.query
        manager = read.steps[0].call.receiver if read.steps and read.table is None else None  # `event.bookings`
        return is_same_table(manager.name if isinstance(manager, ir.Member) else read.table, self.write.table)

    @property
    def tested(self) -> str:
        """The test, with the raw SQL behind it, whose columns the test may know only by position."""
        read = self.check.read
        return f"{self.check.test.text} {read.text if read.query.sql else read.query.node.name}"

    @property
    def is_on_a_count(self) -> bool:
        return bool(_COUNTS.search(self.tested)) or "count(" in self.check.read.text


@found_at(ir.Call)
def guarded_writes(repo: Repo, call: ir.Call) -> list[GuardedWrite]:
    """For each check before the call, its write to the table that was read, or else its first."""
    if not write_of(repo, call) and WRITE_VERBS.isdisjoint(words(call.name)[:1]):
        return []
    found = []
    for check in dict.fromkeys(checks_before(repo, call)):
        below = [GuardedWrite(call, effect.what, check) for effect in effects_of(repo, call, write_of, 2)]
        found += sorted(below, key=lambda each: not each.is_on_table_read)[:1]
    return list({(each.check.read, each.check.found): each for each in found}.values())


def compared_by(repo: Repo, write: Write) -> set[str]:
    """The columns in a write's own conditions, which the database tests again under the row's lock."""
    filters = clauses_of(repo, write.query).filters if write.query else ()
    return {each.column.partition("__")[0] for each in filters}


def key_of(repo: Repo, guarded: GuardedWrite) -> list[str]:
    """The columns that the look-up tests and the insert sets. An `id` belongs to one caller, so it is no such key."""
    filters, written = clauses_of(repo, guarded.check.read.query).filters, values_of(repo, guarded.write)
    key = [each.column for each in filters if each.operator == "=" and not is_null(each.value)]
    if "id" in key or any(each.operator not in ("=", "is null") for each in filters):
        return []
    return [column for column in key if not written or _bare(column) in map(_bare, written)]


def _bare(column: str) -> str:
    """Django names one column `user`, `user_id` or `user__id`, and may add a look-up such as `__iexact`."""
    return column.partition("__")[0].removesuffix("_id")


def refuses(check: Check) -> bool:
    """Whether finding the row is an error, as opposed to the row being used."""
    branch = check.test.statement
    if not isinstance(branch, ir.If):
        return False
    found_names = {name.id for name in check.test.find(ir.Name)}
    exits = [each for each in branch.find(ir.Return) if each.value]
    is_answered = bool(exits) and not any(name.id in found_names for each in exits for name in each.find(ir.Name))
    return bool(branch.find(ir.Raise)) or is_answered or any(call.name == "abort" for call in branch.find(ir.Call))
