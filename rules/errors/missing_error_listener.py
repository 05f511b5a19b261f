from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, rule
from bughunt.api.failures import Emitter, unheard_emitters


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=unheard_emitters)
def missing_error_listener(emitter: Emitter, repo: Repo) -> Iterator[Finding]:
    """A stream, socket or database client has no `error` listener.

    Why it breaks: Node throws an `error` event that nobody listens for. No `try` can catch it, `pipe` does not pass
    it on, and the process ends.

    Fires on: a file stream, socket, `http.request`, node-postgres client or pool, or node-redis client that is used
    with no `.on("error")`.

    Quiet on: an emitter that is handed to `pipeline` or to other code, returned, or read with `for await`.
    """
    yield Finding(
        emitter.node,
        bug=f"`{emitter.name}` has no `error` listener",
        trigger=f"{emitter.fails}: `{emitter.name}` emits `error`, which is thrown as an uncaught exception",
        remedy=f'add `.on("error", …)` to `{emitter.name}`',
        subject=dotted(emitter.node.callee),
    )
