"""The callers that a change breaks by making a function async."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.resolve.repo import Repo
from bughunt.syntax import ir

_MAX_FILES = 30


def callers_of_newly_async(repo: Repo, path: str) -> Iterator[str]:
    """Files that name a function of `path` which was synchronous before the change."""
    before = repo.before
    if before is None or "async" not in repo.text(path) or not (old := before.module(path)):
        return
    new = repo.module(path)
    was_synchronous = _names(old, is_async=False) - _names(old, is_async=True)
    for name in sorted(_names(new, is_async=True) & was_synchronous) if new else ():
        paths = repo.mentioning(name, old.language)
        yield from paths if len(paths) <= _MAX_FILES else ()


def _names(module: ir.Module, *, is_async: bool) -> set[str]:
    return {function.name for function in module.find(ir.Function) if function.name and function.is_async == is_async}
