"""A long scan's examinations, kept between runs. A finding can rest on any file, so the key is the whole tree."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from bughunt.api.declarations import Rule
from bughunt.core.settings import Settings
from bughunt.engine.results import Examination, restored
from bughunt.resolve.repo import Repo
from bughunt.snapshots.blobs import ABSENT

_FILES_WORTH_CACHING = 50


def cached_scan(
    repo: Repo, rules: Sequence[Rule], paths: Sequence[str], scan: Callable[[], list[Examination]]
) -> list[Examination]:
    """What `scan` gives. It always runs in a diff, and with the user's own rules, whose code no key covers."""
    is_built_in = all(rule.check.__module__.startswith("bughunt.rules.") for rule in rules)
    if not repo.cache.enabled or repo.before or len(paths) < _FILES_WORTH_CACHING or not is_built_in:
        return scan()
    key = ("scan", repo.snapshot.digest, _spelled(repo.settings), *(rule.name for rule in rules), *paths)
    if stored := repo.cache.get(*key):
        return [restored(each) for each in stored]
    examinations = scan()
    if not any(each.crashes or (each.skipped and each.skipped.reason == ABSENT) for each in examinations):
        repo.cache.put(examinations, *key)
    return examinations


def _spelled(settings: Settings) -> str:
    """The same from run to run, which a set's own order is not."""
    packages = {folder: _spelled(own) for folder, own in settings.packages.items()}
    return repr((settings._replace(disabled=frozenset(), packages={}), sorted(settings.disabled), packages))
