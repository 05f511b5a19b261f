from collections.abc import Iterator

from bughunt.api import (
    GROWS,
    Finding,
    Instance,
    Pattern,
    Repo,
    Seam,
    Severity,
    ir,
    next_call,
    place_of,
    quoted,
    resolve,
    rule,
)
from bughunt.api.queries import is_in_full_sight
from bughunt.api.state import changes_to_result, is_kept_on_purpose, memoised_callee

_SET = Pattern(r"(?<![.\w])[sS]et[(\[<]|(->|:) (\w+\.)?(Mutable)?[sS]et\b")
_BRACED_ITEMS = Pattern(r"(return|=) \{[^:{}]+\}")


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=ir.Call)
def cached_value_mutated(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """The result of a memoised function is changed in place.

    Why it breaks: the cache holds that very object, so every later caller gets the changed one.

    Fires on: `append`, `update`, `pop`, item assignment and the like on what an `lru_cache`, `cache`, `cached` or
    `memoize` function returns, or one that keeps its results in a cache of its own. It is low unless items are added to
    the result of a decorated function, or the code is in full sight.

    Quiet on: a copy; a cache that serialises, such as Flask-Caching; React's, which lasts for one request; a cached
    client or other object with methods of its own; a getter that exists to share a container; `add` on what is not
    shown to be a set.
    """
    for holder, change in changes_to_result(call):
        callee = memoised_callee(repo, call)
        if callee is None or is_kept_on_purpose(callee.name):
            return
        results = [each.value for each in callee.find(ir.Return) if each.value]
        is_shared_store = all(isinstance(each, ir.List | ir.Record) and not each.children() for each in results)
        value = resolve(repo, call)
        is_object = isinstance(value, Instance) or (
            call.is_python and isinstance(holder.parent, ir.Member) and next_call(holder) is not change
        )
        if is_shared_store or is_object or (isinstance(change, ir.Call) and change.name in ("set", "delete")):
            return
        if isinstance(change, ir.Call) and change.name == "add" and not _makes_set(callee):
            return
        piles_up = bool(callee.decorators) and isinstance(change, ir.Call) and change.name in GROWS
        yield Finding(
            change,
            bug=f"{quoted(change)} changes the value that the cached `{call.name}` returned",
            trigger=f"run {place_of(call)}, then call `{call.name}` with the same arguments: "
            "it returns the changed value",
            remedy=f"copy the result of `{call.name}` before changing it",
            subject=call.name,
            related=[(call, "the cached value")],
            severity=None if piles_up or is_in_full_sight(repo, change) else Severity.LOW,
        )
        return


def _makes_set(function: ir.Function) -> bool:
    return bool(_SET.search(function.text) or (function.is_python and _BRACED_ITEMS.search(function.text)))
