from collections.abc import Iterator
from itertools import islice

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    ir,
    quoted,
    rule,
)
from bughunt.api.failures import always_throws, crashes_in, is_script, occasion_of


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=ir.Try)
def handler_crashes(attempt: ir.Try, repo: Repo) -> Iterator[Finding]:
    """A Python handler uses its error in a way that raises another.

    Why it breaks: an exception is not a string, and since Python 3 it has no `message`. The handler's own recovery or
    answer never happens, and the new error takes the place of the real one.

    Fires on: the error added to a string with `+`; `error.message` in a handler of built-in classes. It is low in a
    script, and in a handler that would raise anyway. Handlers of one `try` that share a fault are one finding, as the
    first may take all that the others name.

    Quiet on: a use under a test of the error, such as `hasattr`; a library's or the project's own class; `message` in
    a file that may be Python 2.
    """
    by_error: dict[str, list[tuple[ir.Catch, ir.Name]]] = {}
    for handler in attempt.handlers if attempt.is_python else ():
        for use, error in islice(crashes_in(handler), 1):
            by_error.setdefault(error, []).append((handler, use))
    for error, crashes in by_error.items():
        recovering = [each for each in crashes if not _fails_anyway(repo, each[0])]
        handler, use = (recovering or crashes)[0]
        yield Finding(
            use,
            bug=f"{quoted(use.parent or use)} raises {error} inside the handler",
            trigger=f"{occasion_of(handler)}: the handler fails at {quoted(use.parent or use)}, hiding that error",
            remedy=f"use `str({use.id})`",
            subject=error,
            related=[(other, "has the same fault") for _, other in crashes if other is not use],
            severity=Severity.LOW if not recovering or is_script(use.module) else None,
        )


def _fails_anyway(repo: Repo, handler: ir.Catch) -> bool:
    last = handler.body.statements[-1]
    return (isinstance(last, ir.Raise) and not last.value) or always_throws(repo, last)
