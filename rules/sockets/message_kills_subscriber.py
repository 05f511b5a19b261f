from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, depends_on_site, ir, quoted, rule
from bughunt.api.failures import occasion_of, survives_exceptions
from bughunt.api.processes import json_role
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sockets import Subscriber, subscribers


@rule(seam=Seam.SOCKETS, severity=Severity.HIGH, on=subscribers)
def message_kills_subscriber(subscriber: Subscriber, repo: Repo) -> Iterator[Finding]:
    """One bad message throws out of its handler, and ends the process or the subscription.

    Why it breaks: nothing stands behind a Node listener or a `listen()` loop to catch the error, so every other
    client loses its updates too.

    Fires on: parsing the message as JSON, or a `throw`, outside any `try` in such a handler. Messages that the project
    publishes itself are medium in code in full sight, and otherwise low, as is a project that carries on after an
    uncaught exception.

    Quiet on: Python socket handlers, whose frameworks contain the error. An async listener is left to the rule for
    unhandled rejections.
    """
    body = subscriber.body
    if isinstance(body, ir.Function) and (body.is_python or body.is_async or _is_wrapped(body)):
        return
    parses = [
        call
        for call in body.find(ir.Call)
        if json_role(repo, call) == "decode" and any(depends_on_site(call.args[0], each) for each in subscriber.message)
    ]
    for step in (*parses, *body.find(ir.Raise)):
        attempts = (each for each in step.ancestors() if isinstance(each, ir.Try) and body.contains(each))
        if not any(each.handlers and each.body.contains(step) for each in attempts):
            cause = "a message that is not JSON arrives" if isinstance(step, ir.Call) else occasion_of(step)
            yield Finding(
                step,
                bug=f"{quoted(step)} can throw out of the handler of {subscriber.label}",
                trigger=f"{cause}: "
                + ("the loop ends, and later messages are lost" if body.is_python else "the process dies"),
                remedy="catch the error for each message, log it and carry on",
                subject=subscriber.label,
                severity=_severity(subscriber, repo),
            )
            return


def _is_wrapped(handler: ir.Function) -> bool:
    return isinstance(handler.parent, ir.Call) and len(handler.parent.args) == 1


def _severity(subscriber: Subscriber, repo: Repo) -> Severity:
    if not subscriber.body.is_python and survives_exceptions(repo, subscriber.body.module):
        return Severity.LOW
    if subscriber.is_remote:
        return Severity.HIGH
    return Severity.MEDIUM if is_in_full_sight(repo, subscriber.body) else Severity.LOW
