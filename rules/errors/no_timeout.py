from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    place_of,
    quoted,
    rule,
    words,
)
from bughunt.api.asynchrony import runs_in_browser
from bughunt.api.failures import is_beside_the_service, is_off_duty, is_script
from bughunt.api.outside import (
    OutsideCall,
    chooser_of,
    ends_slow_job,
    follows_another_wait,
    goes_to_backing_service,
    has_no_callers,
    lacks_timeout,
    mostly_sets_no_limit,
    outside_calls,
    seconds_allowed,
    serves_requests,
    start_of,
    waiter_of,
)
from bughunt.api.queries import is_in_full_sight, is_one_off, is_small
from bughunt.api.routes import client_input_in
from bughunt.api.transactions import may_be_covered, outside_effect_of, transaction_at

_RELATIVE = Pattern(r"""^(?:(?:resolve\(\s*)?["'`]\.{0,2}/|(?:`\$\{)?base_?[pP]ath\b)""")


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=outside_calls)
def no_timeout(outside: OutsideCall, repo: Repo) -> Iterator[Finding]:
    """A service waits on another machine with no time limit.

    Why it breaks: a peer that accepts the connection and then says nothing holds the request or the worker for ever,
    or for minutes. A few such calls use up the pool.

    Fires on: requests, urllib, smtplib, axios, got, node-fetch and a route's `fetch` with no timeout; `timeout=None`.
    In a grown project a Python call is medium where a request, a job or a plug-in is seen to reach it, and its host
    comes from a user or from data, as a webhook's does. So it is where it blocks an async route, and where a job with
    no time limit posts to a webhook from the settings. A JavaScript wait holds no thread, so there it must hold a
    transaction, or go to a host that the client names. The rest is low, as is a function's second such call, mail, a
    call to localhost or to a backing service such as Elasticsearch, one in a command-line, build or release file or
    that only a script reaches, and a habit of twenty files.

    Quiet on: a timeout on the call, its client, a wrapper around it or the library's defaults; options that are out of
    sight; clients with a short default, such as httpx; scripts; front-end code, which includes page files
    such as `.svelte` and `.vue`, and a `fetch` of a relative URL or of one under a base path.
    """
    call = outside.node
    if call.function is None or is_script(call.module) or runs_in_browser(repo, call.module):
        return
    is_from_a_page = call.name == "fetch" and outside.url is not None and _RELATIVE.search(outside.url.text)
    is_inline = {"data", "url"} <= set(words(call.function.name)) and call.name == "urlopen"
    if is_from_a_page or is_inline or not lacks_timeout(repo, outside):
        return
    limit = seconds_allowed(repo, outside)
    is_reached = is_in_full_sight(repo, call) and (has_no_callers(repo, call) or not is_off_duty(repo, call))
    if limit and not call.is_python and not (is_reached or serves_requests(repo, call)):
        return
    is_sure = _speaks_for_itself(repo, outside, is_reached) or (_holds_a_thread if call.is_python else _is_exposed)(
        repo, outside
    )
    is_sure = is_sure and (is_small(repo) or not _is_close_to_home(repo, outside))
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


def _speaks_for_itself(repo: Repo, outside: OutsideCall, is_reached: bool) -> bool:
    """In full sight, and not only a script's. A grown project's call to a host of its own choosing needs more."""
    call = outside.node
    if not is_in_full_sight(repo, call):
        return False
    if not is_reached and may_be_covered(repo, call, _is_run_directly, if_unknown=False):
        return False
    if is_small(repo) or serves_requests(repo, call):
        return True
    is_endless = call.is_python or not seconds_allowed(repo, outside)
    return is_endless and (outside.url is None or chooser_of(repo, outside.url) not in ("code", "settings"))


def _is_run_directly(repo: Repo, use: ir.Node) -> bool:
    return use.function is None or is_one_off(use.module.path)


def _is_close_to_home(repo: Repo, outside: OutsideCall) -> bool:
    """Whether a stall is the operator's own to see: in a tool, or at a server of theirs that no client chooses."""
    if is_beside_the_service(outside.node.module):
        return True
    host = start_of(repo, outside.url)
    return goes_to_backing_service(repo, outside) and not (host and client_input_in(repo, host))


def _holds_a_thread(repo: Repo, outside: OutsideCall) -> bool:
    """A blocking call that the running service is seen to reach, where a stall is likely or stops other work."""
    call, host, client = outside.node, start_of(repo, outside.url), dotted(outside.node.receiver)
    is_blocking = outside.kind == "wait" or not outside.model.get("default_seconds")
    waiter = waiter_of(repo, call) if is_blocking and not call.argument(None, "timeout") else None
    if waiter is None or follows_another_wait(repo, outside):
        return False
    if waiter.kind == "request" and (waiter.function.is_async or (host and client_input_in(repo, host))):
        return True
    if outside.kind in ("mail", "socket"):
        return False  # The operator's own relay or daemon.
    chooser = "data" if outside.kind == "wait" else chooser_of(repo, outside.url)
    is_hook = chooser == "settings" and waiter.kind == "job" and outside_effect_of(repo, call) == "webhook"
    is_job_held = is_hook and not ends_slow_job(repo, waiter.function)
    is_own_file = "file" in words(dotted(host))[-2:-1]
    if not is_job_held and (chooser != "data" or is_own_file):
        return False
    is_habit = client.isidentifier() and mostly_sets_no_limit(repo, client, call.module.language)
    return not is_habit or (waiter.kind != "plug-in" and waiter.function is call.function)


def _is_exposed(repo: Repo, outside: OutsideCall) -> bool:
    call, host = outside.node, start_of(repo, outside.url)
    if not (call.enclosing(ir.Await) or call.enclosing(ir.Return)):
        return False
    if transaction_at(repo, call):
        return True
    return host is not None and not outside.model.get("default_seconds") and client_input_in(repo, host) is not None
