from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    effects_of,
    ir,
    memoised,
    mentions_in,
    place_of,
    rule,
    words,
)
from bughunt.api.state import invalidation_of
from bughunt.api.transactions import Write, writes

_FEWEST_SIBLINGS = 2
_ANY_ROW = frozenset({"data", "obj", "instance", "row", "record", "model", "self"})
_NAMES_A_CACHE = Pattern(r"invalidat|cache")
_MAY_INVALIDATE = Pattern(r"invalidat|cache|redis")


@memoised
def _writers(repo: Repo, module: ir.Module) -> dict[str, dict[ir.Function, Write]]:
    by_table: dict[str, dict[ir.Function, Write]] = {}
    for write in writes(repo, module) if _MAY_INVALIDATE.search(module.source.decode(errors="replace")) else ():
        name = write.table or (write.row.id if isinstance(write.row, ir.Name) else "")
        if name and name.lower() not in _ANY_ROW and write.node.function:
            by_table.setdefault(name.lower(), {}).setdefault(write.node.function, write)
    return by_table


def _invalidation_around(repo: Repo, function: ir.Function) -> str | None:
    """In the function, its helpers, or the body of a function that encloses it."""
    scopes = [each for each in (function, *function.ancestors()) if isinstance(each, ir.Function)]
    calls = [*function.find(ir.Call, deep=True), *(call for scope in scopes[1:] for call in scope.find(ir.Call))]
    named = (m.name for m in function.find(ir.Member, deep=True) if "invalidate" in words(m.name))
    return next((e.what for call in calls for e in effects_of(repo, call, invalidation_of, 1)), next(named, None))


def _evicts_by_name(repo: Repo, function: ir.Function, write: Write) -> bool:
    """As `cache.delete(f"user:{id}")` and `clearUserCache(id)` do for `users`."""
    name = [word.removesuffix("s") for word in words(write.label)]
    calls = (call for call in function.find(ir.Call, deep=True) if invalidation_of(repo, call))
    spellings = (f"{call.name} {call.args[0].text.partition(':')[0] if call.args else ''}" for call in calls)
    return any({word.removesuffix("s") for word in words(each)}.issuperset(name) for each in spellings)


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=lambda repo, module: _writers(repo, module).values())
def skipped_invalidation(writers: dict[ir.Function, Write], repo: Repo) -> Iterator[Finding]:
    """One writer of a table skips the cache invalidation that all its other writers do.

    Why it breaks: readers keep getting the cached value from before this write.

    Fires on: the only function in a file that changes a table without invalidating, where at least two others do, or
    one does and names the table as it does so.

    Quiet on: a caller that invalidates for it; an insert where no other insert invalidates; tables whose writers
    differ.
    """
    if len(writers) < _FEWEST_SIBLINGS:
        return
    habits = {function: _invalidation_around(repo, function) for function in writers}
    others = [function for function, habit in habits.items() if habit]
    kinds = {"update", "upsert", "delete", *(writers[function].kind for function in others)}
    lacking = [function for function, habit in habits.items() if not habit and writers[function].kind in kinds]
    if len(lacking) != 1 or not others:
        return
    write = writers[lacking[0]]
    is_alone = len(others) < _FEWEST_SIBLINGS
    if is_alone and (write.kind == "insert" or writers[others[0]].kind == "delete"):
        return
    is_vague = is_alone or not _NAMES_A_CACHE.search(habits[others[0]] or "")  # Redis holds locks and counters too.
    if is_vague and not _evicts_by_name(repo, others[0], write):
        return
    outer = [each for each in (lacking[0], *lacking[0].ancestors()) if isinstance(each, ir.Function)][-1]
    users = [
        node.function for node in mentions_in(outer.module, outer.name) if node.function and not outer.contains(node)
    ]
    if any(_invalidation_around(repo, user) for user in users):
        return
    habit = habits[others[0]]
    yield Finding(
        write.node,
        bug=f"{place_of(write.node)} changes `{write.label}` without `{habit}`; "
        + (f"its other {len(others)} writers here invalidate" if others[1:] else f"{place_of(others[0])} invalidates"),
        trigger=f"a cached read of `{write.label}`, then {place_of(write.node)}, then the same read: "
        "it returns the old value",
        remedy=f"call `{habit}` after this write, as {place_of(others[0])} does",
        subject=write.label,
        related=[(writers[function].node, "invalidates after writing") for function in others[:2]],
    )
