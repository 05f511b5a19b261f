from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, effects_of, place_of, quoted, rule
from bughunt.api.failures import Retry, retries
from bughunt.api.outside import outside_call


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=retries)
def retry_without_backoff(retry: Retry, repo: Repo) -> Iterator[Finding]:
    """A failed outside call is tried again at once.

    Why it breaks: all the attempts fall within the same short outage, and they add load to a service that is already
    failing.

    Fires on: a counted retry of an HTTP or socket call with no sleep between attempts.

    Quiet on: a loop that sleeps, itself or through a helper; retries of local work, such as a transaction.
    """
    attempt = retry.attempt
    if retry.pauses or not retry.is_bounded or attempt is None or not effects_of(repo, attempt, outside_call):
        return
    yield Finding(
        retry.node,
        bug=f"{quoted(attempt)} is retried with no pause",
        trigger=f"its host is down for a second: {place_of(attempt)} spends every attempt within that second",
        remedy="sleep between attempts, longer each time",
        subject=attempt.name,
    )
