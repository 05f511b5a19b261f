from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    can_follow,
    dotted,
    ir,
    origin_of,
    place_of,
    quoted,
    rule,
    user_of,
)
from bughunt.api.state import is_cache

_SETTERS = ("set", "aset", "add", "aadd", "setex", "get_or_set", "aget_or_set")


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=ir.Call, is_unproven=True)
def cache_entry_assumed(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """An entry of a shared cache is unpacked as if it must be there.

    Why it breaks: an entry can expire or be evicted at any moment.

    Fires on: `cache.get(key)` with no default, unpacked, indexed or dereferenced on the spot.

    Quiet on: a default; a result that is kept and tested; a plain dict or Map, which does not expire; a key that
    the same function has already read, tested or set; a library's registry of caches, or its private store.
    """
    if call.name not in ("get", "aget") or len(call.args) != 1 or call.keywords or not is_cache(call.receiver):
        return
    value, user = user_of(call)
    is_unpacked = isinstance(user, ir.Assign) and isinstance(user.target, ir.List | ir.Record)
    is_opened = isinstance(user, ir.Member | ir.Index) and user.base is value and not user.is_optional
    if not (is_unpacked or is_opened) or call.receiver is None or (not call.is_python and value is call):
        return
    store = origin_of(repo, call.receiver)
    if store != "cache" and not any(word in store.lower() for word in (".cache", "redis", "memcache")):
        return
    attribute = store.rpartition(".")[2]
    if attribute.startswith("_") or attribute.endswith("caches"):
        return
    if call.enclosing(ir.Try) is None and not _is_seen_before(call):
        yield Finding(
            call,
            bug=f"{quoted(call)} is used as if the entry must exist",
            trigger=f"the entry for {quoted(call.args[0])} expires just before this read: "
            f"{place_of(call)} fails on the missing value",
            remedy=f"read {quoted(call)} once into a variable, and test that for a miss",
            subject=dotted(call.receiver),
        )


def _is_seen_before(read: ir.Call) -> bool:
    calls = (
        each for each in read.scope.find(ir.Call) if each.name in ("get", "aget", "has", "has_key", "exists", *_SETTERS)
    )
    tests = (each for each in read.scope.find(ir.Op) if each.operator in ("in", "not in"))
    touches: list[ir.Node] = [each for each in calls if _is_same_entry(read, each.receiver, each.argument(0, "key"))]
    touches += [each for each in tests if _is_same_entry(read, each.operands[-1], each.operands[0])]
    return any(each.end <= read.start and can_follow(each, read) for each in touches)


def _is_same_entry(read: ir.Call, store: ir.Node | None, key: ir.Node | None) -> bool:
    return key is not None and dotted(store) == dotted(read.receiver) and _spelling(key) == _spelling(read.args[0])


def _spelling(key: ir.Node) -> str:
    """The same for `self.request.path` in a method and `request.path` where it is handed in."""
    return "".join(key.text.split()).replace("self.", "").replace("this.", "")
