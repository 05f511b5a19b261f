from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, place_of, quoted, rule
from bughunt.api.asynchrony import Registration, registrations
from bughunt.api.failures import escaping_step, guarding_try, is_guarded_in_vain


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=registrations, is_unproven=True)
def try_around_callback(registration: Registration, repo: Repo) -> Iterator[Finding]:
    """A `try` wraps the registration of a callback, and not its body.

    Why it breaks: the callback runs after the `try` has ended, so the handler that was written for its errors never
    sees them.

    Fires on: a `try` that does little but start a timer, a thread, a task, a listener or a Node-style operation, whose
    callback throws, parses or awaits with no `try` of its own. In a grown project it is low: the `try` is often meant
    for the registration, and the callback's helpers catch their own errors.

    Quiet on: a callback that catches its own errors; a `try` that also awaits other work; a future whose result is
    read inside the `try`; a handler for the error of starting a task with no event loop.
    """
    call, guard = registration.call, guarding_try(registration.call)
    step = escaping_step(repo, registration) if is_guarded_in_vain(registration) else None
    if step is None or guard is None:
        return
    yield Finding(
        call,
        bug=f"the `try` covers only the call to `{dotted(call.callee)}`, not the callback that runs later",
        trigger=f"{registration.when} and {quoted(step)} throws: the handler in {place_of(call)} never runs",
        remedy="move the `try` inside the callback",
        subject=call.name,
        related=[(step, "can fail here"), (guard.handlers[0], "is bypassed")],
    )
