"""The paths that a run is limited to."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from itertools import accumulate

from bughunt.core.errors import CouldNotCheck


class PathLimits:
    """Files, folders or globs, relative to the root. None at all admits everything."""

    def __init__(self, limits: Sequence[str] = (), *, typed: bool = True) -> None:
        """`typed` is false for a list of files that a program made: none is a glob, or was chosen on purpose."""
        self.limits = frozenset(limits)
        self.typed = typed
        globs = [limit.replace("[", "[[]") for limit in self.limits if typed and ("*" in limit or "?" in limit)]
        # `**/` may stand for no folder at all, and a glob that matches a folder takes in its files.
        self._globs = {form + end for glob in globs for form in (glob, glob.replace("**/", "")) for end in ("", "/*")}

    def __contains__(self, path: str) -> bool:
        if not self.limits or any(fnmatchcase(path, glob) for glob in self._globs):
            return True
        while path not in self.limits:
            if not path:
                return False
            path = path.rpartition("/")[0]
        return True

    def names(self, path: str) -> bool:
        """Whether the user named this very file."""
        return self.typed and path in self.limits

    def require_matches(self, root: str, *trees: Collection[str]) -> None:
        """A mistyped path must not pass as clean."""
        for limit in sorted(self.limits - {""}):
            alone = PathLimits([limit])
            if not any(limit in tree or any(path in alone for path in tree) for tree in trees):
                raise CouldNotCheck(f"no file matches `{limit}`. {_advice(root, limit)}")


def _advice(root: str, limit: str) -> str:
    for path in accumulate(limit.split("/"), "{}/{}".format):
        if os.path.islink(os.path.join(root, path)):
            return f"`{path}` is a symlink, and those are not followed. Name what it points to."
        if os.path.exists(os.path.join(root, path, ".git")):
            return f"`{path}` is a submodule or another repository. Check it with `bughunt -C {path}`."
    return "Check its spelling, and that git does not ignore it."
