from collections import Counter
from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, place_of, quoted, rule, symbol_of
from bughunt.api.state import hands_refresh_on, lost_refresh, narrow_updates, refreshes_in, stale_surfaces

_NAMED = 4
_VIEW = Pattern(r"(?-i:(use)?[A-Z][a-z])")
_HAD_ONE = Pattern(r"reload|location|redirect|refetch|refresh|invalidate")


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=ir.Module, is_unproven=True)
def narrowed_refresh(module: ir.Module, repo: Repo) -> Iterator[Finding]:
    """A change swaps a broad refresh for a narrow update, and other parts of the page go stale.

    Why it breaks: a reload, redirect or refetch also refreshed every other panel, count and list of the same data.

    Fires on: a function that loses its broad refresh and gains a narrow update, or invalidates a longer key than it
    did. Medium when other queries, JSX elements or template elements show the same data; low when none is found, or a
    helper or callback may refresh them.

    Quiet on: a function that still refreshes broadly; a refetch that was already of one query; a scan, which has no
    change to look at.
    """
    old_path = repo.change.old_path(module.path) if repo.change else None
    is_suspect = repo.before and old_path and _lost_a_refresh(repo.before.text(old_path), repo.text(module.path))
    old_module = repo.before.module(old_path) if repo.before and old_path and is_suspect else None
    if old_module is None or repo.before is None:
        return
    olds = {symbol_of(f): f for f in reversed(old_module.find(ir.Function, deep=True))}
    reported: list[ir.Node] = []
    for function in reversed({symbol_of(f): f for f in reversed(module.find(ir.Function, deep=True))}.values()):
        old = olds.get(symbol_of(function))
        if old is None or old.text == function.text or not (lost := lost_refresh(repo.before, old, repo, function)):
            continue
        had = {each.text for each in narrow_updates(repo.before, old)}
        updates = [each for each in narrow_updates(repo, function) if each.text not in had]
        if not updates or updates[0] in reported:
            continue
        removed, key = lost
        stale = [] if hands_refresh_on(function, updates) else stale_surfaces(repo, function, updates, removed, key)
        if not stale and not _may_narrow(repo, function, removed, updates):
            continue
        reported.append(updates[0])
        names = ", ".join(surface.name for surface in stale[:_NAMED]) or "whatever else shows this data"
        yield Finding(
            updates[0],
            bug=f"{quoted(removed)} became a narrow update, which does not refresh {names}",
            trigger=f"run {place_of(updates[0])} and stay on the page: "
            f"{stale[0].name if stale else 'any other view of it'} keeps the old data",
            remedy=f"update {names} too, or keep {quoted(removed)}",
            subject="refresh",
            related=[(surface.node, f"{surface.name} is no longer refreshed") for surface in stale],
            severity=Severity.MEDIUM if stale else Severity.LOW,
        )


def _may_narrow(repo: Repo, function: ir.Function, removed: ir.Node, updates: list[ir.Node]) -> bool:
    """Not where one query's refetch became its invalidation, nor in a view's body, whose setters serve other ends."""
    is_swap = removed.text.endswith("refetch()") and any(
        each.node is updates[0] for each in refreshes_in(repo, function)
    )
    return not is_swap and not _VIEW.match(function.name)


def _lost_a_refresh(old: str, new: str) -> bool:
    """By the text alone, which spares parsing the old file."""
    return any(map(_HAD_ONE.search, Counter(old.splitlines()) - Counter(new.splitlines())))
