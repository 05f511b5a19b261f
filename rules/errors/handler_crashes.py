import builtins
from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    conditions_at,
    dotted,
    ir,
    quoted,
    reaching,
    rule,
    string_of,
    variable_of,
)
from bughunt.api.failures import always_throws, is_caught_as, is_script, occasion_of

_PYTHON_3 = (b' f"', b'(f"', b" f'", b"(f'", b") -> ", b"super().", b"async def ")


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=ir.Catch)
def handler_crashes(handler: ir.Catch, repo: Repo) -> Iterator[Finding]:
    """A Python handler uses its error in a way that raises another.

    Why it breaks: an exception is not a string, and since Python 3 it has no `message`. The handler's own recovery or
    answer never happens, and the new error takes the place of the real one.

    Fires on: the error added to a string with `+`; `error.message` in a handler of built-in classes. It is low in a
    script, and in a handler that would raise anyway.

    Quiet on: a use under a test of the error, such as `hasattr`; a library's or the project's own class; `message` in
    a file that may be Python 2.
    """
    variable = variable_of(handler.target) if handler.target and handler.is_python else None
    for use in variable.uses if variable else ():
        error = _error_from(use, handler) if handler.contains(use) else None
        if error is None or is_caught_as(use, error) or [each.site for each in reaching(use)] != [handler]:
            continue
        if any(use.id == name.id for each in conditions_at(use) for name in each.test.find(ir.Name)):
            continue
        last = handler.body.statements[-1]
        fails_anyway = (isinstance(last, ir.Raise) and not last.value) or always_throws(repo, last)
        yield Finding(
            use,
            bug=f"{quoted(use.parent or use)} raises {error} inside the handler",
            trigger=f"{occasion_of(handler)}: the handler fails at {quoted(use.parent or use)}, hiding that error",
            remedy=f"use `str({use.id})`",
            subject=error,
            severity=Severity.LOW if fails_anyway or is_script(use.module) else None,
        )
        return


def _error_from(use: ir.Name, handler: ir.Catch) -> str | None:
    user = use.parent
    if isinstance(user, ir.Op) and user.operator == "+":
        is_text = any(isinstance(each, ir.Template) or string_of(each) is not None for each in user.operands)
        return "TypeError" if is_text else None
    is_built_in = all(hasattr(builtins, dotted(each)) and not variable_of(each) for each in handler.types)
    is_set = user is not None and isinstance(user.parent, ir.Assign) and user.parent.target is user
    is_read = isinstance(user, ir.Member) and user.name == "message" and not is_set
    return "AttributeError" if is_read and is_built_in and use.module.holds(*_PYTHON_3) else None
