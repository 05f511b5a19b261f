"""Hunts the whole change again with the patch in it.

An edit can matter in another file: once two migrations guard their inserts, a third that does not stands out.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from bughunt.api.declarations import Rule
from bughunt.engine.hunt import Hunt
from bughunt.engine.identity import subtract
from bughunt.engine.results import Reported
from bughunt.fixes.mending import Mending, mended
from bughunt.resolve.repo import Repo
from bughunt.snapshots.snapshot import Snapshot

_MOST_ROUNDS = 5
HuntOf = Callable[[Snapshot], Hunt]


def settled(
    repo: Repo, rules: Sequence[Rule], findings: Sequence[Reported], hunt_of: HuntOf, unfixable: Mapping[str, str]
) -> Mending:
    """`hunt_of` repeats, for another head, the hunt that gave `findings`. The patch leaves it nothing new.

    `unfixable` gives the reason for each file that must not be edited.
    """
    withheld = [(each, unfixable[each.path]) for each in findings if each.path in unfixable]
    findings = [each for each in findings if each.path not in unfixable]
    while True:
        mending = mended(repo, rules, findings)
        expected = [finding for finding, _ in (*mending.refused, *withheld)]
        mending, new = _followed_up(repo, rules, mending, expected, hunt_of)
        if new is None:
            return mending._replace(refused=[*mending.refused, *withheld])
        suspects = [each for each in mending.fixed if each.seam == new.seam] or mending.fixed
        withheld += [(each, f"with the patch, {new.path}:{new.line} would have [{new.rule}]") for each in suspects]
        findings = [each for each in findings if each not in suspects]


def _followed_up(
    repo: Repo, rules: Sequence[Rule], mending: Mending, expected: list[Reported], hunt_of: HuntOf
) -> tuple[Mending, Reported | None]:
    """Also fixes what the patch brings to light, and gives a new finding that it could not."""
    new: list[Reported] = []
    for _ in range(_MOST_ROUNDS if mending.contents else 0):
        hunt = hunt_of(repo.snapshot.edited(mending.contents))
        new = subtract(hunt.run().findings, expected, {}, across_files=False)[0]
        more = mended(hunt.head, rules, new)
        if more.refused or not more.contents:
            break
        mending = mending._replace(contents={**mending.contents, **more.contents})
    return mending, new[0] if new else None
