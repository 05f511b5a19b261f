"""Filters written as records, in which a key that is given twice keeps only its last value."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

from bughunt.resolve.constants import changes_to
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.flow import can_follow, conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, root_of

_MAX_ENTRIES = 60


class Entry(NamedTuple):
    key: str
    value: Node


def overwritten_key(repo: Repo, where: Node, connectives: set[str]) -> tuple[Entry, Entry] | None:
    """Two entries for one key that can both be given, and that were meant to hold together."""
    record = definition_of(repo, where) if isinstance(where, ir.Name) else where
    if not isinstance(record, ir.Record) or record.scope is not where.scope:
        return None
    entries = list(islice((*_spread_out(record), *_assigned(record)), _MAX_ENTRIES))
    for earlier, later in combinations(entries, 2):
        is_rival = earlier.key == later.key and _add_up(earlier, later, connectives)
        if is_rival and can_follow(earlier.value, later.value) and _can_both_apply(earlier.value, later.value, record):
            return earlier, later
    return None


def _spread_out(node: Node) -> Iterator[Entry]:
    match node:
        case ir.Record():
            for field in node.fields:
                key = field.key or dotted(field.key_node).rpartition("Op.")[2]
                is_spread = isinstance(field.value, ir.Spread)
                yield from _spread_out(field.value) if is_spread else [Entry(key, field.value)] if key != "?" else ()
        case ir.Spread():
            yield from _spread_out(node.value)
        case ir.Op(operator="and" | "?:"):
            yield from (entry for operand in node.operands[1:] for entry in _spread_out(operand))


def _assigned(record: ir.Record) -> Iterator[Entry]:
    for change in changes_to(record):
        if isinstance(change, ir.Assign) and change.value and change.operator == "=":
            target = change.target
            if isinstance(target, ir.Member) and isinstance(target.base, ir.Name):
                yield Entry(target.name, change.value)
            elif isinstance(target, ir.Index) and isinstance(target.base, ir.Name) and "Op." in target.key.text:
                yield Entry(dotted(target.key).rpartition(".")[2], change.value)


def _add_up(earlier: Entry, later: Entry, connectives: set[str]) -> bool:
    """Lists under AND or OR, or records that test different things. One value in place of another is an override."""
    first, second = earlier.value, later.value
    if isinstance(first, ir.List) and isinstance(second, ir.List):
        is_kept = any(isinstance(each, ir.Spread) for each in second.items) or not first.items
        return (
            earlier.key in connectives
            and not is_kept
            and {e.text for e in first.items}.isdisjoint(e.text for e in second.items)
        )
    if not isinstance(first, ir.Record) or not isinstance(second, ir.Record):
        return False
    keys = [{each.key for each in _spread_out(record)} for record in (first, second)]
    is_kept = any(isinstance(field.value, ir.Spread) for field in second.fields)
    return not is_kept and all(keys) and keys[0].isdisjoint(keys[1]) and not any("in" in each for each in keys)


def _can_both_apply(earlier: Node, later: Node, record: ir.Record) -> bool:
    """Tests of the same value may exclude each other."""
    first, second = ({test for test, _ in conditions_at(each)} for each in (earlier, later))
    tested = [
        {dotted(each) for test in tests if test.start > record.start for each in _operands_of(test)}
        for tests in (first - second, second - first)
    ]
    return bool(tested[0] or tested[1]) and tested[0].isdisjoint(tested[1])


def _operands_of(test: Node) -> Iterator[Node]:
    if isinstance(test, ir.Op):
        yield from (each for operand in test.operands for each in _operands_of(operand))
    elif isinstance(root_of(test), ir.Name):
        yield test
