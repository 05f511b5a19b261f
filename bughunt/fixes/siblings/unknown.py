"""Siblings of a fix that no rule knows: where one use of a thing gains a precaution, the uses that lack it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from bughunt.api import Repo, ir, is_discarded, symbol_of
from bughunt.engine.examine import location_of
from bughunt.engine.fixed import MOST_FILES_IN_A_FIX
from bughunt.fixes.siblings.search import Search, Sibling
from bughunt.fixes.siblings.uses import Use, uses_in

_MOST_MENDED_USES = 10
_MOST_FOR_ONE_FIX = 10


def unknown_siblings(search: Search, paths: Sequence[str]) -> Iterator[Sibling]:
    """`paths` are the changed files that were checked."""
    mended = [each for path in paths[:MOST_FILES_IN_A_FIX] for each in _mended_uses(search.repo, path)]
    for fixed, gained in mended[:_MOST_MENDED_USES]:
        lacking = (
            use
            for module in search.modules(fixed.node.module.path, [fixed.word])
            for use in uses_in(search.repo, module, fixed.word)
            if use.label == fixed.label and gained.isdisjoint(use.traits) and _can_gain(use, gained)
        )
        for use in islice(lacking, _MOST_FOR_ONE_FIX):
            message = f"this use of {use.label} lacks {' and '.join(sorted(gained))}"
            yield Sibling(None, location_of(use.node), message, use.label, location_of(fixed.node))


def _can_gain(use: Use, gained: frozenset[str]) -> bool:
    """A value that is handed on, or dropped, needs no `await` and no check here."""
    user = use.node.parent
    if gained == {"`await`"}:
        return not isinstance(user, ir.Return | ir.List)
    return gained != {"a check of its value"} or not is_discarded(use.node)


def _mended_uses(head: Repo, path: str) -> Iterator[tuple[Use, frozenset[str]]]:
    base, old_path = head.before, head.change.old_path(path) if head.change else None
    before, after = base.module(old_path) if base and old_path else None, head.module(path)
    if base is None or before is None or after is None:
        return
    olds = _grouped(uses_in(base, before))
    seen: set[object] = set()
    for key, news in _grouped(uses_in(head, after)).items():
        unchanged = Counter(each.traits for each in news) & Counter(each.traits for each in olds.get(key, ()))
        was, now = _less(olds.get(key, []), unchanged), _less(news, unchanged)
        for old, new in zip(was, now, strict=True) if len(was) == len(now) else ():
            gained = new.traits - old.traits
            # One edit is one fix, though the fields among a call's arguments change with the call.
            place = (new.node.statement, gained) if isinstance(new.node, ir.Call) else new.node.statement
            if gained and place not in seen:
                seen.update((place, new.node.statement))
                yield new, gained


def _grouped(uses: Iterable[Use]) -> dict[tuple[str, str], list[Use]]:
    groups = defaultdict(list)
    for use in uses:
        groups[symbol_of(use.node), use.label].append(use)
    return groups


def _less(uses: list[Use], unchanged: Counter[frozenset[str]]) -> list[Use]:
    left, spare = [], unchanged.copy()
    for use in uses:
        spare[use.traits] -= 1
        left += [use] if spare[use.traits] < 0 else []
    return left
