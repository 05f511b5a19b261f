from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Language,
    Repo,
    Seam,
    Severity,
    imported_packages,
    ir,
    quoted,
    resolve,
    rule,
    version_of,
)
from bughunt.api.failures import failing_step, guarding_try
from bughunt.api.routes import Route, routes


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=routes, is_unproven=True)
def uncaught_async_route(route: Route, repo: Repo) -> Iterator[Finding]:
    """An async Express 4 handler can reject, and nothing passes the error on.

    Why it breaks: Express 4 ignores a handler's promise. The request is never answered, and the unhandled rejection
    ends the process.

    Fires on: an async handler, mounted bare, that throws outside any `try`, or, as medium, awaits something there that
    can fail. In a grown project it is low: there, a bare handler is mostly one of many that are written alike.

    Quiet on: Express 5; a wrapped or decorated handler; a project that uses `express-async-errors` or
    `express-promise-router`.
    """
    mount, handler, path = route.node, route.handler, route.node.module.path
    if route.framework != "express" or not handler.is_async or handler.decorators or not isinstance(mount, ir.Call):
        return
    version = version_of(repo, "express", path)
    if (version and version >= (5,)) or (version is None and "express" not in imported_packages(repo, mount.module)):
        return
    if not any(not isinstance(each, ir.Call) and resolve(repo, each) is handler for each in mount.args):
        return
    step = failing_step(repo, handler)
    if step is None or (isinstance(step.parent, ir.Return) and guarding_try(step)) or _is_patched(repo, path):
        return
    fails = "is reached" if isinstance(step, ir.Raise) else "fails"
    yield Finding(
        mount,
        bug=f"Express 4 does not catch a rejection of the async handler of {route.label}",
        trigger=f"{quoted(step)} {fails}: the request gets no answer and the rejection is unhandled",
        remedy="catch the error and pass it to `next`, or wrap the handler with `express-async-handler`",
        subject=route.label,
        related=[(step, "can fail here")],
        severity=None if version and isinstance(step, ir.Raise) else Severity.MEDIUM,
    )


def _is_patched(repo: Repo, path: str) -> bool:
    patches = ("express-async-errors", "express-promise-router")
    return any(version_of(repo, p, path) is not None or repo.mentioning(p, Language.JAVASCRIPT) for p in patches)
