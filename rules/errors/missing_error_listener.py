from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, inputs_of, ir, rule, words
from bughunt.api.failures import Emitter, is_beside_the_service, survives_exceptions, unheard_emitters
from bughunt.api.queries import is_in_full_sight, is_one_off
from bughunt.api.routes import client_input_in

_CHECKS = frozenset({"exists", "stat", "access"})


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=unheard_emitters)
def missing_error_listener(emitter: Emitter, repo: Repo) -> Iterator[Finding]:
    """A stream, socket or database client has no `error` listener.

    Why it breaks: Node throws an `error` event that nobody listens for. No `try` can catch it, `pipe` does not pass
    it on, and the process ends.

    Fires on: a file stream, socket, `http.request`, node-postgres client or pool, or node-redis client that is used
    with no `.on("error")`. In a grown project it is low unless the process would end, and the emitter is an HTTP
    request, or a connection that stays open or goes to an address that callers choose, or reads a path that the client
    names.

    Quiet on: an emitter that is handed to `pipeline` or to other code, returned, or read with `for await`.
    """
    yield Finding(
        emitter.node,
        bug=f"`{emitter.name}` has no `error` listener",
        trigger=f"{emitter.fails}: `{emitter.name}` emits `error`, which is thrown as an uncaught exception",
        remedy=f'add `.on("error", …)` to `{emitter.name}`',
        subject=dotted(emitter.node.callee),
        severity=None if is_in_full_sight(repo, emitter.node) or _is_exposed(repo, emitter) else Severity.LOW,
    )


def _is_exposed(repo: Repo, emitter: Emitter) -> bool:
    call = emitter.node
    if is_one_off(call.module.path) or is_beside_the_service(call.module):
        return False
    if "127.0.0.1" in call.text or "localhost" in call.text or survives_exceptions(repo, call.module):
        return False
    if emitter.is_remote:
        is_chosen = any(isinstance(each.site, ir.Param) for each in inputs_of(call))
        return not emitter.is_ended or (is_chosen and call.name != "Pool")  # A pool speaks only for idle clients.
    is_checked = any(not _CHECKS.isdisjoint(words(each.name)) for each in call.scope.find(ir.Call))
    return bool(call.args) and not is_checked and client_input_in(repo, call.args[0]) is not None
