from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, quoted, rule, string_of, symbol_of
from bughunt.api.asynchrony import Registration, registrations, runs_in_browser, takes_error_first
from bughunt.api.failures import (
    contact_in,
    failing_step,
    is_guarded_in_vain,
    is_script,
    is_tidying,
    only_warns_of_rejections,
    survives_rejections,
    tracks_rejections,
)
from bughunt.api.queries import is_in_full_sight, is_one_off

_ANSWERS = frozenset({"res", "response", "reply", "next", "resolve", "callback", "cb", "done", "ack", "socket", "ws"})


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=registrations)
def unhandled_rejection(registration: Registration, repo: Repo) -> Iterator[Finding]:
    """An async callback is given to something that ignores its promise.

    Why it breaks: timers, event emitters and Node-style callers never look at what a callback returns, so its failure
    is an unhandled rejection, which ends the process.

    Fires on: an async listener, timer or completion callback that throws, or awaits something that can fail, outside
    any `try`. It is low in a migration, during a shutdown, and for the message that gives a child process its job. In a
    grown project it is also low unless a database, network or disk failure leaves a caller hanging, as in a promise's
    executor or a completion callback that owes an answer, or ends the process, from a timer or a listener. An error
    tracker such as Sentry is taken to keep the process alive.

    Quiet on: a callback that catches its own errors; libraries that catch for it; front-end code; Python, where the
    event loop logs the error; background work in a project that handles `unhandledRejection`.
    """
    call, callback = registration.call, registration.callback
    if registration.catches or not callback.is_async or runs_in_browser(repo, call.module):
        return
    step = None if is_guarded_in_vain(registration) else failing_step(repo, callback)
    if step is None or is_script(call.module):
        return
    if not (registration.is_waited_on or isinstance(step, ir.Raise)) and survives_rejections(repo, call.module):
        return
    is_sure = is_in_full_sight(repo, call)
    if not is_sure and _is_felt(repo, registration) and (contact := contact_in(repo, callback)):
        step, is_sure = contact, not (is_tidying(contact) or callback.contains(call))
    name = f"`{callback.name}`" if callback.name else "the async callback"
    fails = "is reached" if isinstance(step, ir.Raise) else "fails"
    is_chained = registration.is_listener and isinstance(call.receiver, ir.Call) and call.receiver.name == call.name
    taker = f"{call.name}({call.args[0].text})" if is_chained else dotted(call.callee)
    yield Finding(
        call.args[0] if is_chained else call,
        bug=f"nothing catches a rejection of {name} given to `{taker}`",
        trigger=f"{registration.when} and {quoted(step)} {fails}: the rejection is unhandled",
        remedy=f"wrap the body of {name} in `try` and `catch`",
        subject=f"{call.name} {registration.when}",
        related=[(step, "can fail here")],
        severity=None if is_sure and not (_is_at_an_end(call) or is_one_off(call.module.path)) else Severity.LOW,
    )


def _is_felt(repo: Repo, registration: Registration) -> bool:
    """Whether its failure leaves a caller waiting, or ends the process."""
    call, callback = registration.call, registration.callback
    if takes_error_first(callback) and not registration.is_listener:
        around = (each for each in callback.ancestors() if isinstance(each, ir.Function))
        return any(param.name in _ANSWERS for each in (callback, *around) for param in each.params)
    if call.is_new:
        return True
    if registration.may_be_awaited or survives_rejections(repo, call.module):
        return False
    return registration.is_waited_on or not (only_warns_of_rejections(repo) or tracks_rejections(repo, call.module))


def _is_at_an_end(call: ir.Call) -> bool:
    registering = (each for each in (call, *call.ancestors()) if isinstance(each, ir.Call))
    is_signalled = any(dotted(each.receiver) == "process" or "shutdown" in dotted(each) for each in registering)
    return (
        is_signalled
        or "shutdown" in f"{call.module.path} {symbol_of(call)}".lower()
        or string_of(call.argument(0)) == "abort"
    )
