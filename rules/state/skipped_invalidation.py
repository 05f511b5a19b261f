from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, mentions_in, place_of, rule
from bughunt.api.failures import is_small
from bughunt.api.outside import has_no_callers
from bughunt.api.state import Change, evicts_by_name, invalidation_around, writers_by_table

_FEWEST_SIBLINGS = 2
_NAMES_A_CACHE = Pattern(r"invalidat|cache")


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=writers_by_table, is_unproven=True)
def skipped_invalidation(writers: dict[ir.Function, Change], repo: Repo) -> Iterator[Finding]:
    """One writer of a table skips the cache invalidation that all its other writers do.

    Why it breaks: readers keep getting the cached value from before this write.

    Fires on: the only function in a file that changes a table without invalidating, where at least two others do, or
    one does and names the table as it does so. A call of a store, as in `this.repo.update(…)`, counts as a change.
    Outside a small project, a new writer that nothing calls yet is low: its caller may invalidate.

    Quiet on: a caller that invalidates for it; an insert where no other insert invalidates; tables whose writers
    differ.
    """
    if len(writers) < _FEWEST_SIBLINGS:
        return
    habits = {function: invalidation_around(repo, function) for function in writers}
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
    is_named = all(evicts_by_name(repo, function, write) for function in others)
    if is_vague and not is_named:
        return
    outer = [each for each in (lacking[0], *lacking[0].ancestors()) if isinstance(each, ir.Function)][-1]
    users = [
        node.function for node in mentions_in(outer.module, outer.name) if node.function and not outer.contains(node)
    ]
    if any(invalidation_around(repo, user) for user in users):
        return
    habit = habits[others[0]]
    yield Finding(
        write.node,
        bug=f"{place_of(write.node)} changes `{write.label}` without `{habit}`; "
        + (f"its other {len(others)} writers here invalidate" if others[1:] else f"{place_of(others[0])} invalidates"),
        trigger=f"a cached read of `{write.label}`, then {place_of(write.node)}, then the same read: "
        "it returns the old value",
        remedy=f"use `{habit}` after this write, as {place_of(others[0])} does",
        subject=write.label,
        related=[(writers[function].node, "invalidates after writing") for function in others[:2]],
        severity=Severity.LOW if not is_small(repo) and has_no_callers(repo, write.node) else None,
    )
