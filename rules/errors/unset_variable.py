from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, arguments_by_param, callers_of, ir, quoted, rule
from bughunt.api.asynchrony import runs_in_browser
from bughunt.api.failures import (
    Unset,
    is_contained,
    is_script,
    is_shown_to_happen,
    optional_param_behind,
    outcome_of,
    unset_uses,
)
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=unset_uses)
def unset_variable(unset: Unset, repo: Repo) -> Iterator[Finding]:
    """A variable is used on a path that never gave it a value.

    Why it breaks: the use raises `UnboundLocalError`, or fails on `None` or `undefined`. In `except` or `finally`
    that error replaces the real one, which is medium as something else must fail first.

    Fires on: a variable assigned inside `try` and used in its handler, in `finally`, or after a handler that falls
    through; a variable assigned in one branch and used in or after the other. It is low where a later `try` takes the
    second error too. In a grown project it is also low unless the code expects the case: the use is in the branch that
    never sets it, which is high; or follows an `else` that leaves it unset, a test of a parameter that a caller omits,
    or a lone `if` on what the client sent or the function worked out; or is in a handler or `finally` that a failure to
    connect reaches first, or that would otherwise recover or record the failure; or follows a handler that is written
    for the assignment and goes on, to code that could do without the value.

    Quiet on: a use under a test of the variable, of the same condition or of a flag set with it; a branch that always
    throws, as a task's `retry` does; a chain of tests that may be exhaustive; a narrow handler meant for a later step.
    """
    use, cause, name = unset.use, unset.cause, f"`{unset.use.id}`"
    nothing = "None" if use.is_python else "undefined"
    occasion = f"{quoted(cause)} throws" if isinstance(cause, ir.Call) else outcome_of(cause.test, unset.holds)
    error = "TypeError" if not use.is_python else "AttributeError" if unset.is_null else "UnboundLocalError"
    attempt = cause.enclosing(ir.Try) if isinstance(cause, ir.Call) else None
    hides = attempt is not None and attempt.contains(use)
    is_minor = (not hides and is_contained(use) if attempt else _is_defensive(cause)) or not _is_sure(repo, unset)
    is_certain = isinstance(cause, ir.If) and (cause.contains(use) or is_in_full_sight(repo, use))
    yield Finding(
        use,
        bug=f"{name} can still be {nothing if unset.is_null else 'unbound'} here",
        trigger=f"{occasion}: {quoted(use.parent or use)} raises {error}"
        + (", hiding the real error" if hides else ""),
        remedy=f"test {name} before this use" if unset.is_null else f"set {name} to None first and test it here",
        subject=use.id,
        related=[(unset.binding.site, "is set only here")],
        severity=Severity.LOW if is_minor else None if is_certain else Severity.MEDIUM,
    )


def _is_sure(repo: Repo, unset: Unset) -> bool:
    use = unset.use
    if is_in_full_sight(repo, use):
        return True
    if is_script(use.module) or runs_in_browser(repo, use.module):
        return False
    if is_shown_to_happen(repo, unset):
        return True
    param, function = optional_param_behind(unset), use.function
    if param is None or function is None:
        return False
    calls = (call for call in callers_of(repo, function) or () if not call.find(ir.Spread))
    return any(param not in arguments_by_param(call, function) for call in calls)


def _is_defensive(cause: ir.Node) -> bool:
    """`if "key" in data`, `if data.get("key")` or `if row and row.id`, with no other branch."""
    if not isinstance(cause, ir.If) or cause.otherwise:
        return False
    match cause.test:
        case ir.Op(operator="in", operands=[_, held]):
            return not isinstance(held, ir.List) and isinstance(cause.test.operands[0], ir.Literal)
        case ir.Op(operator="and", operands=[whole, part]):
            are_keys = all(isinstance(each, ir.Op) and each.operator == "in" for each in (whole, part))
            return are_keys or (isinstance(part, ir.Member) and part.base.text == whole.text)
    return isinstance(cause.test, ir.Call) and cause.test.name == "get"
