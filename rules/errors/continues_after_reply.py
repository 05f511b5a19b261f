from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, quoted, rule
from bughunt.api.failures import Debt, debts, is_script, is_under_idle_test, occasion_of, overruns
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=debts)
def continues_after_reply(debt: Debt, repo: Repo) -> Iterator[Finding]:
    """A branch answers the request or calls the callback, and does not return.

    Why it breaks: `res.send`, `next(error)` and `callback(error)` do not stop the function. The work that the check
    was meant to prevent still runs, and a second answer throws `ERR_HTTP_HEADERS_SENT` or calls back twice.

    Fires on: a reply in a branch or handler, direct or through a helper, that is followed by another reply, or an error
    reply followed by a write. In a grown project it is medium in a `catch`. There it is low in a script, for a 500 that
    only guards against a missing value, under a test for a row whose query throws when there is none, and for a bare
    `next()` after a successful reply, where there may be no further middleware. It is also low where a branch answers
    and then returns `next()`, or hands its error to `next` for a log, and for a second answer in Fastify, which only
    logs it.

    Quiet on: background work after a successful response; logging and tidying up; later steps under a test of their
    own, such as `res.headersSent`; a bare `next()` straight after a reply, when a successful reply does the same;
    the `catch` of a `try` that only sets up listeners.
    """
    for (call, is_error), later, first_fault in overruns(repo, debt):
        is_unlikely = is_script(call.module) or _is_a_last_resort(call) or is_under_idle_test(repo, call)
        is_only_logged = debt.channel == "reply" and any(each.call is later for each in debt.replies)
        is_meant = _forwards_the_error(later, call) or _only_moves_on(later, call, is_error)
        is_minor = is_unlikely or is_only_logged or is_meant
        shown = Severity.MEDIUM if call.enclosing(ir.Catch) else Severity.HIGH
        yield Finding(
            call,
            bug=f"there is no `return` after {quoted(call)}",
            trigger=f"{occasion_of(call)}: {quoted(first_fault)} still runs after that answer",
            remedy=f"return straight after {quoted(call)}",
            subject=f"{debt.channel} {call.name}",
            related=[(later, "still runs")],
            severity=None if is_in_full_sight(repo, call) else Severity.LOW if is_minor else shown,
        )


def _forwards_the_error(later: ir.Node, reply: ir.Call) -> bool:
    """In the block that has just answered, and so on purpose."""
    is_beside = later.statement.parent is reply.parent
    handler = reply.enclosing(ir.Catch)
    is_forwarded = isinstance(later, ir.Call) and later.name == "next" and bool(later.args)
    return is_forwarded and (is_beside or (handler is not None and handler.contains(later)))


def _only_moves_on(later: ir.Node, reply: ir.Call, is_error: bool) -> bool:
    """A bare `next()` after a success, or one that the answering branch itself returns."""
    is_the_way_out = isinstance(later.parent, ir.Return) and later.statement.parent is reply.parent
    return later.text == "next()" and (is_the_way_out or not is_error)


def _is_a_last_resort(reply: ir.Call) -> bool:
    """`if (!row) res.sendStatus(500)`: with no error in hand, it is written for a case that should never arise."""
    branch = reply.enclosing(ir.If)
    if branch is None or reply.enclosing(ir.Catch) or not branch.test.text.startswith("!"):
        return False
    return any(each.value == 500 for each in reply.find(ir.Literal))
