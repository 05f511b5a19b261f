"""What a sibling is, and which files are searched for one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from posixpath import commonpath
from typing import NamedTuple

from bughunt.api import Repo, ir
from bughunt.engine.results import Location
from bughunt.snapshots.kinds import language_of, left_out_by_content
from bughunt.snapshots.path_limits import PathLimits

_MOST_FILES = 16


class Sibling(NamedTuple):
    """`rule` is None where no rule knows the fix. `shares` is what ties it to the fix, as in "the table `orders`"."""

    rule: str | None
    location: Location
    message: str
    shares: str
    fixed_at: Location


class Search:
    """Reads a bounded number of files besides those with the fixes. `unread` are the ones that it had to leave."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.unread: set[str] = set()
        self._read: set[str] = set()
        self._excluded = PathLimits(repo.settings.exclude)

    def modules(self, near: str, names: Iterable[str]) -> Iterator[ir.Module]:
        """The file `near`, and the files nearest to it that mention one of the names."""
        repo, language = self.repo, language_of(near)
        paths = {path for name in names for path in repo.mentioning(name, language)} - {near}
        wanted = (path for path in paths if not (self._excluded.limits and path in self._excluded))
        for path in (near, *sorted(wanted, key=lambda path: (-len(commonpath([near, path])), path))):
            if path != near and path not in self._read:
                if len(self._read) >= _MOST_FILES:
                    self.unread.add(path)
                    continue
                self._read.add(path)
            if (module := repo.module(path)) and not left_out_by_content(path, repo.text(path)):
                yield module
