"""Signs of whether code is written for Python 2 or 3."""

from __future__ import annotations

from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir

_NEW_SYNTAX = (b' f"', b'(f"', b" f'", b"(f'", b") -> ", b"super().", b"async def ")
_OLD_NAMES = ("unicode", "basestring", "xrange", "iteritems")
_OLD_USE = Pattern(r"(?m)^[^#\n]*((?<![\w.])(unicode\(|xrange\(|basestring\))|\.iteritems\(\))")


def is_python_3(module: ir.Module) -> bool:
    return module.holds(*_NEW_SYNTAX)


@memoised
def seems_python_2(repo: Repo, module: ir.Module) -> bool:
    """The file has no newer syntax, and the project uses what Python 3 took away."""
    paths = (path for name in _OLD_NAMES for path in repo.mentioning(name, module.language))
    return not is_python_3(module) and any(_OLD_USE.search(repo.text(path)) for path in paths)
