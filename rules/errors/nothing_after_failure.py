from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, place_of, quoted, rule
from bughunt.api.failures import Unchecked, occasion_of, unchecked_results


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=unchecked_results, is_unproven=True)
def nothing_after_failure(unchecked: Unchecked, repo: Repo) -> Iterator[Finding]:
    """A helper returns nothing when it fails, and its caller uses the result unchecked.

    Why it breaks: the helper's handler turns the real error into `None` or `undefined`, and the caller crashes on
    that, far from the cause.

    Fires on: a member or index of the result of a function whose `except` or `catch` ends with no value. In a grown
    project it is low: the helper has logged the cause, and the caller would fail either way.

    Quiet on: a result that is tested first or read with `?.`; a use inside a `try`; a narrow handler, whose case the
    caller may have ruled out; TypeScript, whose compiler reports it.
    """
    call, use, handler = unchecked
    nothing = "None" if call.is_python else "undefined"
    yield Finding(
        use,
        bug=f"`{call.name}` gives {nothing} when it fails, and {quoted(use)} does not check",
        trigger=f"{occasion_of(handler)} in `{call.name}`: {place_of(use)} crashes on {nothing}",
        remedy=f"let `{call.name}` raise, or test its result before {quoted(use)}",
        subject=call.name,
        related=[(handler, "ends with no value")],
    )
