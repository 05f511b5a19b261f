"""Caches, written by hand or through a decorator."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, root_of

_STORES = frozenset({"set", "setex", "put", "aset"})
_LOOKUPS = frozenset({"get", "aget", "has"})
_MEMOISER = Pattern(r"(^|\.)(a?lru_cache|cache|cached|ttl_cache|memoi[sz]ed?)(\(\))?$")
_CACHE_NAME = Pattern(r"cache|memo|redis")


class Memo(NamedTuple):
    """A function looks `key` up in a container that outlives it, and stores `value` there on a miss."""

    node: Node
    container: Node
    key: Node | None
    value: Node

    @property
    def is_named_a_cache(self) -> bool:
        return is_cache(self.container)


def is_cache(node: Node | None) -> bool:
    return bool(_CACHE_NAME.search(dotted(node).rpartition(".")[2]))


def memoised_callee(repo: Repo, call: ir.Call) -> ir.Function | None:
    """The function behind a call, if a decorator or a wrapper such as `memoize(…)` caches its results."""
    if callee := callee_of(repo, call):
        return callee if any(_MEMOISER.search(dotted(decorator)) for decorator in callee.decorators) else None
    wrapper = definition_of(repo, call.callee)
    wrapped = (
        resolve(repo, wrapper.args[0])
        if isinstance(wrapper, ir.Call) and wrapper.args and _MEMOISER.search(wrapper.name)
        else None
    )
    return wrapped if isinstance(wrapped, ir.Function) else None


@memoised
def memos(repo: Repo, module: ir.Module) -> list[Memo]:
    return [memo for memo in _stores(module) if _outlives(memo) and _is_looked_up(memo)]


def _stores(module: ir.Module) -> Iterator[Memo]:
    for call in module.find(ir.Call, deep=True):
        if call.name in _STORES and call.receiver and len(call.args) >= 2:
            yield Memo(call, call.receiver, call.args[0], call.args[-1 if call.name == "setex" else 1])
    for assign in module.find(ir.Assign, deep=True):
        if assign.value and not assign.declares and assign.operator in ("=", "??=", "||="):
            if isinstance(assign.target, ir.Index):
                yield Memo(assign, assign.target.base, assign.target.key, assign.value)
            elif not module.is_python and isinstance(assign.value, ir.Call):
                yield Memo(assign, assign.target, None, assign.value)


def _outlives(memo: Memo) -> bool:
    root = root_of(memo.container)
    if memo.node.function is None or not isinstance(root, ir.Name):
        return False
    variable = variable_of(root)
    return root.id in ("self", "this", "cls") or variable is None or isinstance(variable.scope, ir.Module)


def _is_looked_up(memo: Memo) -> bool:
    if isinstance(memo.node, ir.Assign) and memo.node.operator != "=":
        return True
    spelled, scope = dotted(memo.container), memo.node.scope
    if memo.key is None:
        guard = memo.node.enclosing(ir.If)
        return guard is not None and guard.test.text.replace(" ", "") in (
            f"!{spelled}",
            f"{spelled}===null",
            f"{spelled}===undefined",
        )
    reads = [(c.receiver, c.args[0]) for c in scope.find(ir.Call) if c.name in _LOOKUPS and c.args]
    reads += [(op.operands[1], op.operands[0]) for op in scope.find(ir.Op) if op.operator in ("in", "not in")]
    reads += [(index.base, index.key) for index in scope.find(ir.Index)]
    return any(
        key.end < memo.node.start and dotted(held) == spelled and key.text == memo.key.text for held, key in reads
    )


def invalidation_of(repo: Repo, call: ir.Call) -> str | None:
    """The call's name if it drops cached values. Also a recogniser for `effects_of`."""
    name = words(call.name)
    drops = not {"delete", "del", "clear", "evict", "pop", "remove", "bust", "purge", "reset", "flush"}.isdisjoint(name)
    is_invalidation = "invalidate" in name or (drops and ("cache" in name or is_cache(call.receiver)))
    return dotted(call.callee).removeprefix("self.").removeprefix("this.") if is_invalidation else None
