"""Delta debugging: shrinks a set of edits until none can be left out and the failure remain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")
MOST_TRIALS = 150


def smallest(
    items: Sequence[T], fails: Callable[[Sequence[T]], bool], hunches: Sequence[Sequence[T]] = ()
) -> tuple[list[T], bool]:
    """The subset, and whether it was shown to be minimal within the budget. `hunches` are subsets to try first."""
    known: dict[tuple[T, ...], bool] = {}

    def still_fails(subset: Sequence[T]) -> bool:
        key = tuple(subset)
        if key not in known and len(known) < MOST_TRIALS:
            known[key] = fails(subset)
        return known.get(key, False)

    kept = list(next((each for each in hunches if 0 < len(each) < len(items) and still_fails(each)), items))
    parts = 2
    while len(kept) > 1 and len(known) < MOST_TRIALS:
        cuts = [len(kept) * index // parts for index in range(parts + 1)]
        spans = list(pairwise(cuts))
        if alone := next((kept[a:b] for a, b in spans if still_fails(kept[a:b])), None):
            kept, parts = alone, 2
        elif rest := next((kept[:a] + kept[b:] for a, b in spans if still_fails(kept[:a] + kept[b:])), None):
            kept, parts = rest, max(parts - 1, 2)
        elif parts >= len(kept):
            break
        else:
            parts = min(parts * 2, len(kept))
    return kept, len(kept) == 1 or len(known) < MOST_TRIALS
