from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, always_exits, ir, quoted, reach_after, rule
from bughunt.api.failures import (
    Debt,
    Reply,
    always_throws,
    debts,
    is_in_idle_handler,
    is_logging,
    is_tidying,
    is_under_idle_test,
    occasion_of,
    stake_of,
)
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=debts)
def continues_after_reply(debt: Debt, repo: Repo) -> Iterator[Finding]:
    """A branch answers the request or calls the callback, and does not return.

    Why it breaks: `res.send`, `next(error)` and `callback(error)` do not stop the function. The work that the check
    was meant to prevent still runs, and a second answer throws `ERR_HTTP_HEADERS_SENT` or calls back twice.

    Fires on: a reply in a branch or handler, direct or through a helper, that is followed by another reply, or an error
    reply followed by a write. In a grown project it is low for a 500 that only guards against a missing value, under a
    test for a row whose query throws when there is none, and for a bare `next()` after a successful reply, where there
    may be no further middleware. It is also low where a handler answers and then hands its error to `next`, for a log.

    Quiet on: background work after a successful response; logging and tidying up; later steps under a test of their
    own, such as `res.headersSent`; a bare `next()` straight after a reply, when a successful reply does the same;
    the `catch` of a `try` that only sets up listeners.
    """
    for reply in debt.replies:
        call = reply.call
        if not isinstance(call.parent, ir.Block) or call.parent is call.scope.body or is_in_idle_handler(call):
            continue
        if _passes_on(reply) and any(_passes_on(each) for each in debt.replies if each != reply and not each.is_error):
            continue
        steps = reach_after(
            call, until=lambda step: isinstance(step.parent, ir.If | ir.Switch) and not _exits_early(step)
        ).steps
        region = call.parent if always_exits(call.parent) else call.scope
        steps = [s for s in steps if s.start > call.start and region.contains(s) and not _is_in_handler(s, call)]
        if steps and always_throws(repo, steps[0]):
            continue
        if later := next((found for step in steps if (found := _harm(repo, debt, reply, step))), None):
            is_unlikely = _is_a_last_resort(call) or is_under_idle_test(repo, call)
            is_minor = (
                is_unlikely or _forwards_the_error(later, call) or (later.text == "next()" and not reply.is_error)
            )
            yield Finding(
                call,
                bug=f"there is no `return` after {quoted(call)}",
                trigger=f"{occasion_of(call)}: {quoted(later)} still runs after that answer",
                remedy=f"return straight after {quoted(call)}",
                subject=f"{debt.channel} {call.name}",
                related=[(later, "still runs")],
                severity=Severity.LOW if is_minor and not is_in_full_sight(repo, call) else None,
            )


def _passes_on(reply: Reply) -> bool:
    """Whether the very next statement of its block is a bare `next()`."""
    block = reply.call.parent
    statements = block.statements if isinstance(block, ir.Block) else ()
    following = next((each for each in statements if each.start >= reply.call.end), None)
    return isinstance(following, ir.Call) and following.name == "next" and not following.args


def _forwards_the_error(later: ir.Node, reply: ir.Call) -> bool:
    handler = reply.enclosing(ir.Catch)
    if handler is None or handler.target is None or not handler.contains(later):
        return False
    return later.text == f"next({handler.target.text})"


def _is_a_last_resort(reply: ir.Call) -> bool:
    """`if (!row) res.sendStatus(500)`: with no error in hand, it is written for a case that should never arise."""
    branch = reply.enclosing(ir.If)
    if branch is None or reply.enclosing(ir.Catch) or not branch.test.text.startswith("!"):
        return False
    return any(each.value == 500 for each in reply.find(ir.Literal))


def _exits_early(test: ir.Node) -> bool:
    """A guard clause of its own, which a request that has been answered can pass like any other."""
    branch = test.parent
    is_guard = isinstance(branch, ir.If) and branch.otherwise is None and always_exits(branch.then)
    return is_guard and "headersSent" not in test.text and "writableEnded" not in test.text


def _is_in_handler(step: ir.Node, reply: ir.Node) -> bool:
    handler = step.enclosing(ir.Catch)
    return handler is not None and not handler.contains(reply)


def _harm(repo: Repo, debt: Debt, first: Reply, step: ir.Node) -> ir.Node | None:
    if (branch := step.enclosing(ir.If)) and not branch.contains(first.call):
        return None
    again = next((each.call for each in debt.replies if step.contains(each.call)), None)
    if again and debt.kind != "promise" and again.name != "end":
        return again
    calls = (
        [call for call in step.find(ir.Call) if not (is_logging(call) or is_tidying(call))] if first.is_error else []
    )
    return next((call for call in calls if (stake := stake_of(repo, call)) and stake.kind == "write"), None)
