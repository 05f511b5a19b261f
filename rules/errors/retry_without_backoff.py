from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, callee_of, dotted, effects_of, ir, place_of, quoted, rule, words
from bughunt.api.failures import Retry, retries
from bughunt.api.outside import outside_call

_REMOTE = frozenset({"api", "http", "webhook", "gateway", "remote", "upstream"})


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=retries, is_unproven=True)
def retry_without_backoff(retry: Retry, repo: Repo) -> Iterator[Finding]:
    """A failed outside call is tried again at once.

    Why it breaks: all the attempts fall within the same short outage, and they add load to a service that is already
    failing.

    Fires on: a counted retry of an HTTP or socket call with no sleep between attempts. In a grown project it is low:
    there a few quick attempts, or attempts that each try another host, are mostly meant.

    Quiet on: a loop that sleeps, itself or through a helper; a file that mounts an adapter, which may back off; retries
    of local work, such as a transaction.
    """
    attempt = retry.attempt
    if retry.pauses or not retry.is_bounded or attempt is None or attempt.module.holds(b".mount("):
        return
    if not (effects_of(repo, attempt, outside_call) or _sounds_remote(repo, attempt)):
        return
    yield Finding(
        retry.node,
        bug=f"{quoted(attempt)} is retried with no pause",
        trigger=f"its host is down for a second: {place_of(attempt)} spends every attempt within that second",
        remedy="sleep between attempts, longer each time",
        subject=attempt.name,
    )


def _sounds_remote(repo: Repo, attempt: ir.Call) -> bool:
    """For a callee out of sight: by its name, or by the errors that are expected of it."""
    guard = attempt.enclosing(ir.Try)
    caught = [words(each.text) for handler in guard.handlers for each in handler.types] if guard else []
    is_named = not _REMOTE.isdisjoint(words(dotted(attempt.callee))) or any("connection" in each for each in caught)
    return is_named and callee_of(repo, attempt) is None
