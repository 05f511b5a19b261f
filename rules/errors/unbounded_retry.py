from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, is_endless, place_of, quoted, rule, words
from bughunt.api.failures import Retry, retries
from bughunt.api.outside import outside_call, waiter_of
from bughunt.api.queries import is_in_full_sight

_STARTS_UP = (("init",), ("setup",), ("startup",), ("wait",))


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=retries)
def unbounded_retry(retry: Retry, repo: Repo) -> Iterator[Finding]:
    """A failed call is tried again with no limit.

    Why it breaks: a failure that lasts holds the request or the worker for ever, and its error never reaches anyone.

    Fires on: a loop or a recursive call that ends only on success; tenacity or backoff with no limit; a Celery task
    with `max_retries=None`; a count of attempts that is compared with a limit and never changes. In a grown project,
    where waiting for ever is often the design, only the last is medium, and a request's outside call that is retried
    with no pause.

    Quiet on: a count, a deadline or any other way out; a worker's or poller's loop, which goes round on success too; a
    narrow handler for a passing conflict; start-up code that waits, with pauses, for a service to come up.
    """
    stuck = retry.stuck_count
    if retry.is_bounded or (retry.pauses and not stuck and _is_meant_to_wait(retry.node)):
        return
    what = quoted(retry.attempt) if retry.attempt else f"the function under {quoted(retry.node)}"
    yield Finding(
        retry.node,
        bug=f"{what} is retried with no limit"
        + (f", as `{stuck.id}` never changes" if stuck else "" if retry.pauses else " and no pause"),
        trigger=f"it keeps failing: {place_of(retry.node) if retry.attempt else 'the work'} never ends"
        + ("" if retry.pauses else ", and calls it in a tight loop"),
        remedy=f"give up on {what} after a few attempts and raise the last error"
        + ("" if retry.pauses else "; wait between them"),
        subject=dotted(retry.attempt or retry.node).rpartition(".")[2],
        severity=None
        if stuck or _spins_in_a_request(repo, retry) or is_in_full_sight(repo, retry.node)
        else Severity.LOW,
    )


def _spins_in_a_request(repo: Repo, retry: Retry) -> bool:
    if retry.pauses or retry.attempt is None or not outside_call(repo, retry.attempt):
        return False
    waiter = waiter_of(repo, retry.node)
    return waiter is not None and waiter.kind == "request"


def _is_meant_to_wait(retry: ir.Node) -> bool:
    """At start-up, or as the decorator of a listener that never ends anyway."""
    if isinstance(retry.parent, ir.Function):
        return any(isinstance(each, ir.Loop) and is_endless(each) for each in retry.parent.body.statements)
    if retry.function is None:
        return isinstance(retry, ir.Loop)
    is_waiting_main = retry.function.name == "main" and "waiting" in words(retry.text)
    return is_waiting_main or words(retry.function.name)[:1] in _STARTS_UP
