"""Caches, written by hand or through a decorator."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.state.shared_values import is_container
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, origin_of, resolve
from bughunt.resolve.variables import reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, root_of, unawaited

_STORES = frozenset({"set", "setex", "put", "aset", "get_or_set"})
_LOOKUPS = frozenset({"get", "aget", "has"})
_MEMOISER = Pattern(r"(^|\.)(a?lru_cache|cache|cached|ttl_cache|memoi[sz]ed?)(\(\))?$")
_WRAPS = frozenset({"stringify", "dumps", "json", "all", "first", "fetchall", "fetchone"})
_PYTHON_WRAPS = frozenset({"list", "tuple", "dict"})
_FOR_ONE_REQUEST = "react.cache"
_MAX_STEPS = 5
_CACHE_NAME = Pattern(r"cache|memo|redis")


class Memo(NamedTuple):
    """A function looks `key` up in a container that outlives it, and stores `value` there on a miss."""

    node: Node
    container: Node
    key: Node | None
    value: Node
    constants: frozenset[str] = frozenset()
    """Words in the names of what stays the same for as long as the cache lives."""

    @property
    def is_named_a_cache(self) -> bool:
        return is_cache(self.container)


def is_cache(node: Node | None) -> bool:
    return bool(_CACHE_NAME.search(dotted(node).rpartition(".")[2]))


def is_memoiser(decorator: Node) -> bool:
    """One that keeps the very object. A method of a cache, as in `@cache.memoize()`, stores a serialised copy."""
    holder = dotted(decorator).rpartition(".")[0].rpartition(".")[2]
    return bool(_MEMOISER.search(dotted(decorator))) and words(holder)[-1:] != ("cache",)


def memoised_callee(repo: Repo, call: ir.Call) -> ir.Function | None:
    """The function behind a call, if it caches its results, or a decorator or a wrapper such as `memoize` does."""
    if callee := callee_of(repo, call):
        return callee if any(map(is_memoiser, callee.decorators)) or _returns_own_memo(repo, callee) else None
    wrapper = definition_of(repo, call.callee)
    if isinstance(wrapper, ir.Call) and origin_of(repo, wrapper.callee) == _FOR_ONE_REQUEST:
        return None
    wrapped = (
        resolve(repo, wrapper.args[0])
        if isinstance(wrapper, ir.Call) and wrapper.args and _MEMOISER.search(wrapper.name)
        else None
    )
    return wrapped if isinstance(wrapped, ir.Function) else None


def _returns_own_memo(repo: Repo, function: ir.Function) -> bool:
    """Whether it hands out the entries of a cache in memory as they are."""
    results = [each.value for each in function.find(ir.Return) if each.value]
    for memo in memos(repo, function.module) if results and _CACHE_NAME.search(function.text) else ():
        made = unawaited(definition_of(repo, memo.value))
        is_data = isinstance(made, ir.Call) and not (made.is_new or made.name[:1].isupper() or is_container(made))
        if memo.node.scope is function and memo.is_named_a_cache and is_data:
            entries = (f"{dotted(memo.container)}[]", f"{dotted(memo.container)}.get()")
            return is_container(definition_of(repo, memo.container)) and dotted(results[-1]) in entries
    return False


def computation_of(value: Node, steps: int = _MAX_STEPS) -> Node:
    """The call that makes a value, behind variables, fields, `await` and conversions such as `JSON.stringify`."""
    value = unawaited(value)
    inner: Node | None = None
    if isinstance(value, ir.Name):
        inner = next((each.value for each in reaching(value)[-1:]), None)
    elif isinstance(value, ir.Member):
        inner = value.base
    elif isinstance(value, ir.Function) and value.is_expression:
        inner = next((each.value for each in value.find(ir.Return)), None)
    elif isinstance(value, ir.Call) and _only_converts(value):
        inner = value.argument(0) or value.receiver
    return computation_of(inner, steps - 1) if inner and steps else value


def _only_converts(call: ir.Call) -> bool:
    """Python's own `list(rows)` does, but `api.list(page)` computes."""
    is_built_in = call.is_python and call.name in _PYTHON_WRAPS and not (call.receiver and call.args)
    return is_built_in or call.name in _WRAPS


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
    if isinstance(memo.node, ir.Call) and memo.node.name == "get_or_set":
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
