"""How much it matters that an outside call can wait without limit."""

from __future__ import annotations

from bughunt.concepts.effects.outside import outside_effect_of
from bughunt.concepts.outside.backing import goes_to_backing_service
from bughunt.concepts.outside.calls import OutsideCall, start_of
from bughunt.concepts.outside.timeouts import ends_slow_job, follows_another_wait, mostly_sets_no_limit, seconds_allowed
from bughunt.concepts.routes.inputs import client_input_in
from bughunt.concepts.scripts import is_beside_the_service, is_one_off
from bughunt.concepts.transactions.regions import transaction_at
from bughunt.core.naming import words
from bughunt.facts.addresses import chooser_of
from bughunt.facts.entry_points import serves_requests
from bughunt.facts.sight import is_in_full_sight, is_small
from bughunt.facts.transactions.callers import may_be_covered
from bughunt.facts.waiters import waiter_of
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, size_of

_NAMES_IN_AN_EXAMPLE = 200


def is_stall_harmful(repo: Repo, outside: OutsideCall, is_reached: bool) -> bool:
    """`is_reached` says that the call is in full sight, and that the service may run it."""
    holds_others_up = _holds_a_thread if outside.node.is_python else _is_exposed
    is_shown = _speaks_for_itself(repo, outside, is_reached) or holds_others_up(repo, outside)
    return is_shown and (is_small(repo) or not _is_close_to_home(repo, outside))


def _speaks_for_itself(repo: Repo, outside: OutsideCall, is_reached: bool) -> bool:
    """In full sight, and not only a script's. A grown project's call to a host of its own choosing needs more."""
    call = outside.node
    if not is_in_full_sight(repo, call):
        return False
    if not is_reached and may_be_covered(repo, call, _is_run_directly, if_unknown=False):
        return False
    if is_small(repo) and size_of(call.module) <= _NAMES_IN_AN_EXAMPLE:
        return True
    if not call.is_python and seconds_allowed(repo, outside):
        return False
    return serves_requests(repo, call) or outside.url is None or chooser_of(repo, outside.url) == "data"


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
    stops_the_loop = waiter.function.is_async and chooser_of(repo, outside.url) != "code"
    if waiter.kind == "request" and (stops_the_loop or (host and client_input_in(repo, host))):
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
    if outside.model.get("default_seconds"):
        return False
    return transaction_at(repo, call) is not None or (host is not None and client_input_in(repo, host) is not None)
