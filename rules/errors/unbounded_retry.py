from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, place_of, quoted, rule
from bughunt.api.failures import Retry, retries


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=retries)
def unbounded_retry(retry: Retry, repo: Repo) -> Iterator[Finding]:
    """A failed call is tried again with no limit.

    Why it breaks: a failure that lasts holds the request or the worker for ever, and its error never reaches anyone.

    Fires on: a loop or a recursive call that ends only on success; tenacity with no `stop`; a Celery task with
    `max_retries=None`.

    Quiet on: a count, a deadline or any other way out; a worker's or poller's loop, which goes round on success too;
    a narrow handler for a passing conflict.
    """
    if retry.is_bounded:
        return
    what = quoted(retry.attempt) if retry.attempt else f"the function under {quoted(retry.node)}"
    yield Finding(
        retry.node,
        bug=f"{what} is retried with no limit" + ("" if retry.pauses else " and no pause"),
        trigger=f"it keeps failing: {place_of(retry.node) if retry.attempt else 'the work'} never ends"
        + ("" if retry.pauses else ", and calls it in a tight loop"),
        remedy="give up after a few attempts and raise the last error"
        + ("" if retry.pauses else "; wait between them"),
        subject=dotted(retry.attempt or retry.node).rpartition(".")[2],
    )
