from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    always_exits,
    callee_of,
    callers_of,
    effects_of,
    ir,
    place_of,
    quoted,
    rule,
    user_of,
)
from bughunt.api.asynchrony import runs_in_browser
from bughunt.api.failures import guarding_try, is_contained, is_logging
from bughunt.api.outside import outside_call
from bughunt.api.processes import spawn_of
from bughunt.api.queries import query_of
from bughunt.api.state import mentions_running, status_changes
from bughunt.api.transactions import transaction_at


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=ir.Function, is_unproven=True)
def status_left_running(function: ir.Function, repo: Repo) -> Iterator[Finding]:
    """Work is recorded as running, and nothing records its failure.

    Why it breaks: after an error the row says "running" for ever, so it is never retried and users wait on it.

    Fires on: a stored status set to running, then a call that can fail, then the final status, with no handler or
    `finally` that sets one.

    Quiet on: a transaction that rolls the status back; a caller with a handler; a status that is only in memory.
    """
    changes = status_changes(repo, function) if mentions_running(function) else []
    start = next((change for change in changes if change.is_running), None)
    ends = [change for change in changes if start and not change.is_running and change.node.start > start.node.start]
    if start is None or not ends or any(_is_on_error_path(end.node) for end in ends):
        return
    between = [call for call in function.find(ir.Call) if start.node.end <= call.start < ends[-1].node.statement.start]
    is_stored = isinstance(start.node, ir.Call) or any(call.name in ("save", "commit") for call in between[:2])
    work = [call for call in between if not any(c.node.contains(call) for c in changes)]
    work = [call for call in work if _can_fail(repo, call) and not _always_reaches(call, ends[-1].node)]
    work = [call for call in work if not _reports_by_result(repo, call)]
    if not is_stored or not work or runs_in_browser(repo, function.module):
        return
    work = [call for call in work if effects_of(repo, call, _outside_work)] or work
    attempt = work[0].enclosing(ir.Try)
    if attempt and any(not is_logging(call) for handler in attempt.handlers for call in handler.find(ir.Call)):
        return  # A helper may record the failure.
    is_committed = any(call.name == "commit" for call in between)
    if (transaction_at(repo, start.node) and not is_committed) or any(
        c.enclosing(ir.Try) for c in callers_of(repo, function) or ()
    ):
        return
    yield Finding(
        start.node,
        bug=f"the status is set to `{start.value}`, and nothing resets it if {quoted(work[0].callee)} fails",
        trigger=f"{quoted(work[0].callee)} raises: "
        f"{place_of(function)} ends and the status stays `{start.value}` for good",
        remedy=f"set a failed status in a handler around {quoted(work[0].callee)}",
        subject=start.value,
        related=[(work[0], "can fail"), (ends[-1].node, "reached only on success")],
    )


def _outside_work(repo: Repo, call: ir.Call) -> ir.Call | None:
    return call if not is_contained(call) and (outside_call(repo, call) or spawn_of(repo, call)) else None


def _is_on_error_path(node: ir.Node) -> bool:
    attempts = (each for each in node.ancestors() if isinstance(each, ir.Try))
    return any(not attempt.body.contains(node) for attempt in attempts)


def _can_fail(repo: Repo, call: ir.Call) -> bool:
    is_work = (
        isinstance(call.parent, ir.Await) if not call.is_python else isinstance(user_of(call)[1], ir.Assign | ir.Block)
    )
    is_bookkeeping = call.name in ("save", "commit", "now", "time", "add", "flush", "cursor", "len") or is_logging(call)
    return is_work and not is_bookkeeping and query_of(repo, call) is None


def _reports_by_result(repo: Repo, call: ir.Call) -> bool:
    """Whether the callee catches the errors of its own work."""
    callee = callee_of(repo, call)
    waits = callee.find(ir.Await) if callee else ()
    return bool(waits) and all(map(is_contained, waits))


def _always_reaches(call: ir.Call, end: ir.Node) -> bool:
    """Its failure is caught, and the final status is set after the `try`."""
    attempt = guarding_try(call)
    if attempt is None or attempt.body.contains(end):
        return False
    return is_contained(call) and not any(always_exits(each.body) for each in attempt.handlers)
