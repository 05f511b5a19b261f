from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, origin_of, place_of, quoted, rule, user_of
from bughunt.api.state import is_cache


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=ir.Call)
def cache_entry_assumed(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """An entry of a shared cache is unpacked as if it must be there.

    Why it breaks: an entry can expire or be evicted at any moment, even just after a test found it.

    Fires on: `cache.get(key)` with no default, unpacked, indexed or dereferenced on the spot.

    Quiet on: a default; a result that is kept and tested; a plain dict or Map, which does not expire.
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
    if call.enclosing(ir.Try) is None:
        yield Finding(
            call,
            bug=f"{quoted(call)} is used as if the entry must exist",
            trigger=f"the entry for {quoted(call.args[0])} expires just before this read: "
            f"{place_of(call)} fails on the missing value",
            remedy=f"read {quoted(call)} once into a variable, and test that for a miss",
            subject=dotted(call.receiver),
        )
