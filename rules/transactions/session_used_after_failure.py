from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, rule
from bughunt.api.transactions import FailedSession, failed_sessions


@rule(
    seam=Seam.TRANSACTIONS,
    severity=Severity.HIGH,
    on=failed_sessions,
    explains=["missing-rollback", "failed-transaction-continued"],
)
def session_used_after_failure(failed: FailedSession, repo: Repo) -> Iterator[Finding]:
    """A session is used again after a failed flush or commit, with no rollback.

    Why it breaks: on any database, SQLAlchemy then raises PendingRollbackError until the session is rolled back. So the
    handler that was written for this very failure cannot work.

    Fires on: `except IntegrityError` or the like around a `flush` or `commit`, here or in a helper, where the handler,
    the code after it or the loop's next pass queries or commits the same session. It is low in a function that only
    deletes rows, which breaks a constraint only if others refer to them.

    Quiet on: a rollback, in the handler or a helper; a savepoint around the write; a session that is closed or replaced
    first; a handler that only raises or answers.
    """
    flush, handler, use = failed
    session, failing = dotted(flush.what), flush.calls[0]
    yield Finding(
        use,
        bug=f"`{dotted(use.callee)}` needs `{session}`, which the handler does not roll back",
        trigger=f"`{dotted(failing.callee)}` on line {failing.line} fails to write: the handler takes that error, "
        f"and line {use.line} raises PendingRollbackError",
        remedy=f"call `{session}.rollback()` first in the handler, or put the write in `{session}.begin_nested()`",
        subject=failing.name,
        related=[(handler, "no rollback here"), (failing, "fails here")],
        severity=Severity.LOW if _only_deletes(handler.scope) else None,
    )


def _only_deletes(scope: ir.Scope) -> bool:
    steps = {call.name for call in scope.find(ir.Call)}
    return bool(steps & {"delete", "remove"}) and not steps & {"add", "add_all", "append", "merge", "update", "insert"}
