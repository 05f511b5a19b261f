from collections.abc import Iterator
from itertools import islice

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    callers_of,
    conditions_at,
    ir,
    place_of,
    quoted,
    reach_after,
    rule,
    user_of,
)
from bughunt.api.failures import Debt, contact_in, debts, is_answered_by_framework, unanswered_exits
from bughunt.api.processes import is_tooling
from bughunt.api.queries import is_in_full_sight

_MOST_EXITS = 2
"""Of one function. More are one habit, mended together."""
_OWED = {
    "response": ("responding", "the client waits until it times out", "send a response or call `next`"),
    "callback": ("calling `{}`", "its caller waits for ever", "call `{}`"),
    "promise": ("settling the promise", "whoever awaits it waits for ever", "resolve or reject"),
}


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=debts)
def missing_reply(debt: Debt, repo: Repo) -> Iterator[Finding]:
    """One path through a handler never responds, or never calls its callback.

    Why it breaks: Express ignores what a handler returns, and a callback's caller hears nothing but the callback. The
    request or the caller hangs.

    Fires on: a `return`, a `catch` or a branch that ends a request handler, a Node-style function or a promise's
    executor with no answer, when other paths give one; a route that only sets a status; a middleware that never calls
    `next`. In a grown project it is low unless the path is a written `return` that no answer can come before, or a
    request handler's `catch` of a database, network or disk failure, which is medium, and always in a developer's tool,
    in a helper whose result is used, and for the callback of a nameless function.

    Quiet on: a path that throws, or hands `res`, `next` or the callback to other code; a helper that answers only
    sometimes and leaves the rest to its caller; Fastify, which answers when the handler's promise resolves; the `catch`
    of a stream `pipeline` into the response, which closes the connection when it fails; the `catch` of work that
    starts after the answer; a step that answers the request or the callback around it instead; a handler that hangs up.
    """
    if debt.kind == "response" and is_answered_by_framework(repo, debt):
        return
    owed, effect, remedy = (text.format(debt.channel) for text in _OWED[debt.kind])
    for end, occasion in islice(unanswered_exits(repo, debt), _MOST_EXITS):
        contact = contact_in(repo, end.parent.body) if isinstance(end.parent, ir.Try) else None
        is_sure = (debt.kind == "response" if contact else _is_written(debt, end)) and not is_tooling(end.module)
        is_sure = is_sure and not (debt.kind == "response" and _tells_its_caller(repo, debt.function))
        shown = Severity.MEDIUM if contact else Severity.HIGH
        yield Finding(
            end,
            bug=f"{place_of(end)} can end without {owed}",
            trigger=f"{quoted(contact)} fails: {effect}" if contact else f"{occasion}: {effect}",
            remedy=f"{remedy} on this path",
            subject=f"{debt.channel} {type(end).__name__}",
            severity=None if is_in_full_sight(repo, end) else shown if is_sure else Severity.LOW,
        )


def _tells_its_caller(repo: Repo, function: ir.Function) -> bool:
    """A helper whose result is tested or kept, by a caller that may then answer."""
    return any(not isinstance(user_of(each)[1], ir.Block | ir.Return) for each in callers_of(repo, function) or ())


def _is_written(debt: Debt, end: ir.Node) -> bool:
    """A `return`, a `.catch` or a bare status that the author wrote, as opposed to a branch that may never be taken."""
    if any(end in reach_after(reply.call, until=lambda step: False).exits for reply in debt.replies):
        return False  # Some paths to it have answered, and their tests may cover every case.
    if debt.kind == "callback" and not debt.function.name:
        return False  # Whoever runs a nameless step or listener may not wait for it.
    if any(not holds and test.text.endswith(" instanceof Error") for test, holds in conditions_at(end)):
        return False  # The test narrows a type, and hardly anything else is ever thrown.
    if isinstance(end, ir.Return):
        return debt.kind == "response" or end.function is not debt.function
    return isinstance(end, ir.Call) and end.name in ("catch", "status")
