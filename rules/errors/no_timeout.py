from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    dotted,
    place_of,
    quoted,
    rule,
    words,
)
from bughunt.api.asynchrony import is_left_behind, runs_in_browser
from bughunt.api.failures import is_off_duty, is_script
from bughunt.api.outside import (
    OutsideCall,
    has_no_callers,
    is_stall_harmful,
    lacks_timeout,
    outside_calls,
    seconds_allowed,
    serves_requests,
)
from bughunt.api.queries import is_in_full_sight

_RELATIVE = Pattern(r"""^(?:(?:resolve\(\s*)?["'`]\.{0,2}/|(?:`\$\{)?base_?[pP]ath\b)""")


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=outside_calls)
def no_timeout(outside: OutsideCall, repo: Repo) -> Iterator[Finding]:
    """A service waits on another machine with no time limit.

    Why it breaks: a peer that accepts the connection and then says nothing holds the request or the worker for ever,
    or for minutes. A few such calls use up the pool.

    Fires on: requests, urllib, smtplib, axios, got, node-fetch and a route's `fetch` with no timeout; `timeout=None`.
    In a grown project a Python call is medium where a request, a job or a plug-in is seen to reach it, and its host
    comes from a user or from data, as a webhook's does. So it is where it blocks an async route on a host that is not
    fixed, and where a job with no time limit posts to a webhook from the settings. A JavaScript wait holds no thread,
    so there it must be endless, and hold a transaction or go to a host that the client names. The rest is low, as is a
    function's second such call, mail, a call to localhost or to a backing service such as Elasticsearch, one in a
    command-line, build or release file or that only a script reaches, and a habit of twenty files.

    Quiet on: a timeout on the call, its client, a wrapper around it or the library's defaults; options that are out of
    sight; clients with a short default, such as httpx; scripts; front-end code, which includes page files
    such as `.svelte` and `.vue`, and a `fetch` of a relative URL or of one under a base path; a promise that
    nothing waits for.
    """
    call = outside.node
    if call.function is None or is_script(call.module) or runs_in_browser(repo, call.module):
        return
    is_from_a_page = call.name == "fetch" and outside.url is not None and _RELATIVE.search(outside.url.text)
    is_inline = {"data", "url"} <= set(words(call.function.name)) and call.name == "urlopen"
    if is_from_a_page or is_inline or is_left_behind(repo, call) or not lacks_timeout(repo, outside):
        return
    limit = seconds_allowed(repo, outside)
    is_reached = is_in_full_sight(repo, call) and (has_no_callers(repo, call) or not is_off_duty(repo, call))
    if limit and not call.is_python and not (is_reached or serves_requests(repo, call)):
        return
    is_sure = is_stall_harmful(repo, outside, is_reached)
    peer = f"the host of {quoted(outside.url)}" if outside.url else "the other side"
    wait = f"for {limit // 60} minutes" if limit else "for ever"
    option = outside.model.library.data.get("remedy", "timeout=10")
    yield Finding(
        call,
        bug=f"`{dotted(call.callee)}` has no timeout",
        trigger=f"{peer} accepts the connection and never answers: {place_of(call)} waits {wait}",
        remedy=f"pass `{option}`",
        subject=call.name,
        severity=None if is_sure else Severity.LOW,
    )
