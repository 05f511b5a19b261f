"""The functions of a file that change each table, and whether they drop what is cached of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.state.caches import invalidation_of, is_cache
from bughunt.concepts.transactions.writes import writes
from bughunt.core.naming import words
from bughunt.facts.summaries import effects_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_ANY_ROW = frozenset({"data", "obj", "instance", "row", "record", "model", "self"})
_STORES = frozenset({"repo", "repository", "dao", "store", "db"})
_KINDS = {"update": "update", "save": "update", "delete": "delete", "remove": "delete"} | dict.fromkeys(
    ("create", "insert"), "insert"
)


class Change(NamedTuple):
    """`label` is the table, or else the store or the row as written."""

    node: ir.Call
    kind: str
    label: str


@memoised
def writers_by_table(repo: Repo, module: ir.Module) -> list[dict[ir.Function, Change]]:
    by_table: dict[str, dict[ir.Function, Change]] = {}
    for change in _changes(repo, module) if module.mentions(b"invalidat", b"cache", b"redis") else ():
        if change.label.lower() not in _ANY_ROW and change.node.function:
            by_table.setdefault(change.label.lower(), {}).setdefault(change.node.function, change)
    return list(by_table.values())


def _changes(repo: Repo, module: ir.Module) -> Iterator[Change]:
    """Queries, and calls such as `this.repo.update(…)` and `db.delete_user(…)` that are known by name alone."""
    known = {write.node: write for write in writes(repo, module)}
    for call in module.find(ir.Call, deep=True):
        write, store = known.get(call), dotted(call.receiver).rpartition(".")[2]
        verb, *noun = words(call.name) or ("",)
        if write and write.table:
            yield Change(call, write.kind, write.table)
        elif (
            verb in _KINDS
            and store.isidentifier()
            and not _STORES.isdisjoint(words(store)[-1:])
            and (noun or store != "db")
        ):
            yield Change(call, _KINDS[verb], noun[0] if store == "db" else store)
        elif write and isinstance(write.row, ir.Name):
            yield Change(call, write.kind, write.row.id)


def invalidation_around(repo: Repo, function: ir.Function) -> str | None:
    """How the function invalidates: itself, through its helpers, or in the body of a function that encloses it."""
    outer = [each for each in function.ancestors() if isinstance(each, ir.Function)]
    calls = [*function.find(ir.Call, deep=True), *(call for scope in outer for call in scope.find(ir.Call))]
    named = [m.name for m in function.find(ir.Member, deep=True) if "invalidate" in words(m.name)]
    deleted = (op.operands[0] for op in function.find(ir.Op) if op.operator == "delete" and op.operands)
    named += [each.statement.text for each in deleted if isinstance(each, ir.Index) and is_cache(each.base)]
    effects = (effect.what for call in calls for effect in effects_of(repo, call, invalidation_of, 1))
    return next(effects, named[0] if named else None)


def evicts_by_name(repo: Repo, function: ir.Function, change: Change) -> bool:
    """As `cache.delete(f"user:{id}")` and `clearUserCache(id)` do for `users` and `userRepo`."""
    name = [word.removesuffix("s") for word in words(change.label) if word not in _STORES]
    calls = (call for call in function.find(ir.Call, deep=True) if invalidation_of(repo, call))
    spellings = (f"{call.name} {call.args[0].text.partition(':')[0] if call.args else ''}" for call in calls)
    return bool(name) and any({word.removesuffix("s") for word in words(each)}.issuperset(name) for each in spellings)
