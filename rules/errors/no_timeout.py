from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, place_of, quoted, rule
from bughunt.api.asynchrony import runs_in_browser
from bughunt.api.failures import is_script
from bughunt.api.outside import (
    OutsideCall,
    has_no_callers,
    lacks_timeout,
    leaves_default_by_habit,
    mostly_sets_no_limit,
    outside_calls,
    serves_requests,
)


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=outside_calls)
def no_timeout(outside: OutsideCall, repo: Repo) -> Iterator[Finding]:
    """A service waits on another machine with no time limit.

    Why it breaks: a peer that accepts the connection and then says nothing holds the request or the worker for ever,
    or for minutes. A few such calls use up the pool.

    Fires on: requests, urllib, smtplib, axios, got and node-fetch with no timeout; `timeout=None`; Node's `fetch`,
    which waits five minutes, when a route or a job handler runs it, itself or through one helper. That is low
    where nothing calls its function yet, and in a project that leaves `fetch` to that limit in several files.
    Outside a route, it is also low where twenty files, and most that use the client, set no timeout.

    Quiet on: a timeout on the call, its client, a wrapper around it or the library's defaults; options that are out
    of sight; clients with a short default, such as httpx; scripts and front-end code.
    """
    call, limit = outside.node, outside.model.get("default_seconds")
    if call.function is None or is_script(call.module) or runs_in_browser(repo, call.module):
        return
    if not lacks_timeout(repo, outside):
        return
    is_served = not limit or call.is_python or serves_requests(repo, call)
    if not (is_served or (call.function.name and has_no_callers(repo, call))):
        return
    peer = f"the host of {quoted(outside.url)}" if outside.url else "the other side"
    wait = f"for {limit // 60} minutes" if limit and limit > 60 and "timeout=" not in call.text else "for ever"
    option = outside.model.library.data.get("remedy", "timeout=10")
    is_usual = limit and leaves_default_by_habit(repo, call.name, "signal", call.module.language)
    if not limit and (client := dotted(call.receiver)).isidentifier():
        is_usual = mostly_sets_no_limit(repo, client, call.module.language) and not serves_requests(repo, call, 0)
    yield Finding(
        call,
        bug=f"`{dotted(call.callee)}` has no timeout",
        trigger=f"{peer} accepts the connection and never answers: {place_of(call)} waits {wait}",
        remedy=f"pass `{option}`",
        subject=call.name,
        severity=Severity.LOW if is_usual or not is_served else None,
    )
