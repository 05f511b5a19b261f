"""The callers that a change breaks by making a function async, or plain again."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import is_code
from bughunt.syntax import ir

_MAX_FILES = 30
_ASYNC_DECLARATION = Pattern(r"\basync (?:def |function )?(\w+) ?[(<]|\b(\w+) ?[=:] ?async\b")


def callers_of_newly_async(repo: Repo, path: str) -> Iterator[str]:
    """Files that name a function of `path` which the change makes async or, in Python, no longer async."""
    before = repo.before
    if before is None or path not in before or not is_code(path):
        return
    old, new = _async_names(before.text(path)), _async_names(repo.text(path))
    sides = [(before, new - old), (repo, old - new if path.endswith(".py") else set())]
    for side, name in ((side, name) for side, names in sides for name in sorted(names)):
        module = side.module(path) if name in side.text(path) else None
        if module and any(function.name == name and not function.is_async for function in module.find(ir.Function)):
            paths = repo.mentioning(name, module.language)
            yield from paths if len(paths) <= _MAX_FILES else ()


def _async_names(text: str) -> set[str]:
    found = _ASYNC_DECLARATION.regex.findall("\n".join(line[:200] for line in text.split("\n") if "async" in line))
    return {declared or assigned for declared, assigned in found}
