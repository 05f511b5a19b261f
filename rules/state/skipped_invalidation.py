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
from bughunt.api.queries import Query, queries
from bughunt.api.state import invalidation_of

_FEWEST_SIBLINGS = 2
_ANY_ROW = frozenset({"data", "obj", "instance", "row", "record", "model", "self"})
_MAY_INVALIDATE = Pattern(r"invalidat|cache")


@memoised
def _writers(repo: Repo, module: ir.Module) -> dict[str, dict[ir.Function, Query]]:
    by_table: dict[str, dict[ir.Function, Query]] = {}
    for query in queries(repo, module) if _MAY_INVALIDATE.search(module.source.decode(errors="replace")) else ():
        if query.table and query.table.lower() not in _ANY_ROW and query.is_write and query.node.function:
            by_table.setdefault(query.table, {}).setdefault(query.node.function, query)
    return by_table


def _invalidation_around(repo: Repo, function: ir.Function) -> str | None:
    """In the function, its helpers, or the body of a function that encloses it."""
    scopes = [each for each in (function, *function.ancestors()) if isinstance(each, ir.Function)]
    calls = [*function.find(ir.Call, deep=True), *(call for scope in scopes[1:] for call in scope.find(ir.Call))]
    named = (m.name for m in function.find(ir.Member, deep=True) if "invalidate" in words(m.name))
    return next((e.what for call in calls for e in effects_of(repo, call, invalidation_of, 1)), next(named, None))


def _evicts_by_name(repo: Repo, function: ir.Function, query: Query) -> bool:
    """As `cache.delete(f"user:{id}")` and `clearUserCache(id)` do for `users`."""
    name = [word.removesuffix("s") for word in words(query.table or "")]
    calls = (call for call in function.find(ir.Call, deep=True) if invalidation_of(repo, call))
    spellings = (f"{call.name} {call.args[0].text.partition(':')[0] if call.args else ''}" for call in calls)
    return any({word.removesuffix("s") for word in words(each)}.issuperset(name) for each in spellings)


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=lambda repo, module: _writers(repo, module).values())
def skipped_invalidation(writers: dict[ir.Function, Query], repo: Repo) -> Iterator[Finding]:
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
    query = writers[lacking[0]]
    if len(others) < _FEWEST_SIBLINGS and (query.kind == "insert" or not _evicts_by_name(repo, others[0], query)):
        return
    outer = [each for each in (lacking[0], *lacking[0].ancestors()) if isinstance(each, ir.Function)][-1]
    users = [
        node.function for node in mentions_in(outer.module, outer.name) if node.function and not outer.contains(node)
    ]
    if any(_invalidation_around(repo, user) for user in users):
        return
    habit = habits[others[0]]
    yield Finding(
        query.node,
        bug=f"{place_of(query.node)} changes `{query.table}` without `{habit}`; "
        + (f"its other {len(others)} writers here invalidate" if others[1:] else f"{place_of(others[0])} invalidates"),
        trigger=f"a cached read of `{query.table}`, then {place_of(query.node)}, then the same read: "
        "it returns the old value",
        remedy=f"call `{habit}` after this write, as {place_of(others[0])} does",
        subject=query.table or "",
        related=[(writers[function].node, "invalidates after writing") for function in others[:2]],
    )
