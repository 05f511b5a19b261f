from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, quoted, rule, version_of
from bughunt.api.failures import BareRoute, bare_routes
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=bare_routes)
def uncaught_async_route(bare: BareRoute, repo: Repo) -> Iterator[Finding]:
    """An async Express 4 handler can reject, and nothing passes the error on.

    Why it breaks: Express 4 ignores a handler's promise. The request is never answered, and the unhandled rejection
    ends the process.

    Fires on: an async handler or middleware, mounted bare, that throws outside any `try`, or, as medium, awaits
    something there that can fail. In a grown project it is low, except for a file's first handler that awaits a
    database, the network or the disk before it answers, where nothing handles `unhandledRejection`.

    Quiet on: Express 5; a wrapped or decorated handler; a project that uses `express-async-errors` or
    `express-promise-router`.
    """
    route, is_plain = bare.route, is_in_full_sight(repo, bare.node)
    step = bare.step if is_plain else bare.contact or bare.step
    is_thrown = isinstance(step, ir.Raise)
    is_sure = is_thrown and is_plain and version_of(repo, "express", bare.node.module.path)
    yield Finding(
        bare.node,
        bug=f"Express 4 does not catch a rejection of {_described(bare)}",
        trigger=f"{quoted(step)} {'is reached' if is_thrown else 'fails'}: "
        "the request gets no answer and the rejection is unhandled",
        remedy="catch the error and pass it to `next`, or wrap the handler with `express-async-handler`",
        subject=route.label if route else "middleware",
        related=[(step, "can fail here")],
        severity=None if is_sure else Severity.MEDIUM if is_plain or bare.contact else Severity.LOW,
    )


def _described(bare: BareRoute) -> str:
    if bare.route:
        return f"the async handler of {bare.route.label}"
    name = bare.node.name if isinstance(bare.node, ir.Function) else ""
    return f"the async middleware `{name}`" if name else "this async middleware"
