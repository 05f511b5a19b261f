from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, place_of, rule
from bughunt.api.failures import Debt, debts, unanswered_exits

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
    executor with no answer, when other paths give one.

    Quiet on: a path that throws, or hands `res`, `next` or the callback to other code; a helper that answers only
    sometimes and leaves the rest to its caller.
    """
    owed, effect, remedy = (text.format(debt.channel) for text in _OWED[debt.kind])
    for end, occasion in unanswered_exits(repo, debt):
        yield Finding(
            end,
            bug=f"{place_of(end)} can end without {owed}",
            trigger=f"{occasion}: {effect}",
            remedy=f"{remedy} on this path",
            subject=f"{debt.channel} {type(end).__name__}",
        )
