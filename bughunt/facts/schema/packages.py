"""Which package's schema serves a file."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable
from typing import TypeVar

from bughunt.resolve.manifests import folders_above
from bughunt.resolve.repo import Repo, memoised

T = TypeVar("T")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "requirements.txt", "manage.py")


def package_root(repo: Repo, path: str) -> str:
    """The nearest folder above `path` that has a manifest; the root if none has."""
    return _root_of(repo, path.rpartition("/")[0])


@memoised
def _root_of(repo: Repo, folder: str) -> str:
    roots = (
        each for each in folders_above(folder + "/") if any(posixpath.join(each, name) in repo for name in _MANIFESTS)
    )
    return next(roots, "")


def nearest(repo: Repo, candidates: Iterable[T], path_of: Callable[[T], str], path: str) -> T | None:
    """The candidate in the same package as `path`, then the one sharing most folders with it; None on a tie."""
    home, folders = package_root(repo, path), path.split("/")
    ranked: dict[tuple[bool, int], list[T]] = {}
    for candidate in candidates:
        other = path_of(candidate)
        shared = len(posixpath.commonprefix([folders, other.split("/")]))
        ranked.setdefault((package_root(repo, other) == home, shared), []).append(candidate)
    best = ranked[max(ranked)] if ranked else []
    return best[0] if len(best) == 1 else None
