from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, rule
from bughunt.api.contracts import Absence, absent_members, is_expected, rating_of_failure


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=absent_members, is_local=True)
def missing_member(absence: Absence, repo: Repo) -> Iterator[Finding]:
    """A member is used that one of the project's own modules or classes does not have.

    Why it breaks: Python and plain JavaScript look the name up only when the line runs. A rename that misses one use,
    often on an error path, fails there every time.

    Fires on: a Python attribute or a JavaScript call that the module lacks, or that the class, its bases and its
    subclasses all lack. Changing either side is caught. A small project may be an excerpt, so there the name must be
    near a defined one, or have been removed. Examples, old migrations and `__main__` blocks are low.
    So is a use that another sure failure always forestalls. One in a handler of every error is medium.

    Quiet on: TypeScript, whose compiler reports it; a class with a library's base, a metaclass or `__getattr__`; a
    mixin; a module that makes names at run time; a name that other code sets, tests for or expects to be missing.
    """
    use, name, holder, hint = absence
    if is_expected(use, "AttributeError"):
        return
    label = holder.name if isinstance(holder, ir.Class) else holder.path
    error = "an AttributeError" if use.is_python else "a TypeError"
    yield Finding(
        use,
        bug=f"`{label}` has no `{name}`",
        trigger=f"{place_of(use)} reaches this line: looking up `{name}` ends in {error}",
        remedy=f"use a name that `{label}` has, or define `{name}` there.{hint}",
        subject=name,
        related=[(holder, "defined here")] if isinstance(holder, ir.Class) else [],
        severity=rating_of_failure(repo, use),
    )
