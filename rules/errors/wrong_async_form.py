from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, place_of, rule
from bughunt.api.asynchrony import Mismatch, protocol_mismatches
from bughunt.api.failures import is_script
from bughunt.api.queries import is_in_full_sight

_FORMS = {
    "a plain value": "call it with no `await` or `async`",
    "a coroutine": "await the call first",
    "a generator": "loop over it with `for`",
    "an async generator": "loop over it with `async for`",
    "a context manager": "enter it with `with`",
    "an async context manager": "enter it with `async with`",
}


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=protocol_mismatches)
def wrong_async_form(mismatch: Mismatch, repo: Repo) -> Iterator[Finding]:
    """Python's `await`, `for` or `with` is given something that does not support that form.

    Why it breaks: unlike JavaScript, Python cannot await a plain value. The call runs, and then the statement raises
    `TypeError`. So does `for` over an async generator, or `async with` over a plain context manager.

    Fires on: an `await`, a loop or a `with` in a coroutine, over a call of the project's own function whose definition
    shows that it gives something else. In a grown project it is low in a script or a `main`.

    Quiet on: a function that hands on another call's result; one with an unknown decorator; an abstract method, and
    one that a subclass may override with an async one; a `try` that expects the `TypeError`.
    """
    call, callee, keyword, gives = mismatch
    is_run_by_hand = is_script(call.module) or place_of(call) == "`main`"
    yield Finding(
        call,
        bug=f"`{dotted(call.callee)}` gives {gives}, which `{keyword}` cannot take",
        trigger=f"any run of {place_of(call)} that reaches `{keyword}` on `{call.name}`: it raises TypeError",
        remedy=_FORMS[gives],
        subject=call.name,
        related=[(callee, "is defined here")],
        severity=Severity.LOW if is_run_by_hand and not is_in_full_sight(repo, call) else None,
    )
