from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, rule
from bughunt.api.asynchrony import runs_in_browser
from bughunt.api.failures import (
    builds_error,
    builds_response,
    is_forgotten,
    is_returned_by_mistake,
    is_under_idle_test,
    occasion_of,
)
from bughunt.api.queries import is_in_full_sight, is_one_off


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=ir.Call)
def error_not_raised(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """An error is built but never raised.

    Why it breaks: building an error stops nothing. The code after the check runs, or the caller takes the error
    object for a result.

    Fires on: an error, or a framework's response, built as a statement; an error that a branch keeps in a variable,
    and at most sets fields on; an error returned by a function whose other
    paths give ordinary results. That is low in a browser; in a grown project, also in a script and in synchronous
    JavaScript, where libraries often ask for a returned error. A dropped `NotImplementedError` is low, and so is any
    error dropped in a grown project's scripts or browser code. There a dropped `Promise.reject` is low too, as its
    unhandled rejection would have shown a test that ever holds, and one in a handler is medium.

    Quiet on: a factory or mapper of errors; a function whose return type names an error, or that returns four and
    raises none; a callback, whose caller may expect one; a class that callers test the result for; an HTTP error that
    Flask, Pyramid or aiohttp sends when it is returned.
    """
    parent = call.parent
    with_status = call.is_python and isinstance(parent, ir.List) and isinstance(parent.parent, ir.Block)
    if isinstance(parent, ir.Block) or with_status or is_forgotten(call):
        is_response = not isinstance(parent, ir.Assign) and builds_response(repo, call)
        if not (is_response or builds_error(repo, call)):
            return
        bug = f"`{dotted(call.callee)}` is built and {'never returned' if is_response else 'dropped'}"
        effect = "carries on as if nothing were wrong"
    elif is_returned_by_mistake(repo, call):
        is_response = False
        bug = f"`{dotted(call.callee)}` is returned, not raised"
        effect = "ends normally, and its caller gets the error as a result"
    else:
        return
    keyword = "return" if is_response else "raise" if call.is_python else "throw"
    needs_a_failure = call.enclosing(ir.Catch) is not None and not is_in_full_sight(repo, call)
    yield Finding(
        call,
        bug=bug,
        trigger=f"{occasion_of(call)}: {place_of(call)} {effect}",
        remedy=f"{keyword} `{dotted(parent.target)}`"
        if isinstance(parent, ir.Assign)
        else f"write `{keyword}` before `{dotted(call.callee)}`",
        subject=call.name,
        severity=Severity.LOW if _is_minor(repo, call) else Severity.MEDIUM if needs_a_failure else None,
    )


def _is_minor(repo: Repo, error: ir.Call) -> bool:
    is_returned, is_front_end = isinstance(error.parent, ir.Return), runs_in_browser(repo, error.module)
    if is_front_end if is_returned else error.name == "NotImplementedError":
        return True
    may_be_asked_for = is_returned and not (error.is_python or (error.function and error.function.is_async))
    is_aside = is_front_end or is_one_off(error.module.path) or is_under_idle_test(repo, error)
    is_loud = not is_returned and error.name == "reject"
    return (may_be_asked_for or is_aside or is_loud) and not is_in_full_sight(repo, error)
