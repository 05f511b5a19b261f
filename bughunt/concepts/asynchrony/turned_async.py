"""The callers that a change breaks by making a function async."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import is_code
from bughunt.syntax import ir

_MAX_FILES = 30
_ASYNC_DECLARATION = Pattern(r"\basync (?:def |function )?(\w+) ?[(<]|\b(\w+) ?[=:] ?async\b")


def callers_of_newly_async(repo: Repo, path: str) -> Iterator[str]:
    """Files that name a function of `path` which was synchronous before the change."""
    before = repo.before
    if before is None or path not in before or not is_code(path) or not (now := _async_names(repo.text(path))):
        return
    for name in sorted(now - _async_names(before.text(path))):
        old = before.module(path) if name in before.text(path) else None
        if old and any(function.name == name and not function.is_async for function in old.find(ir.Function)):
            paths = repo.mentioning(name, old.language)
            yield from paths if len(paths) <= _MAX_FILES else ()


def _async_names(text: str) -> set[str]:
    found = _ASYNC_DECLARATION.regex.findall("\n".join(line[:200] for line in text.split("\n") if "async" in line))
    return {declared or assigned for declared, assigned in found}
