from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, quoted, rule
from bughunt.api.failures import Handler, handlers, loss_in
from bughunt.api.queries import is_in_full_sight, is_one_off
from bughunt.api.routes import route_around


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=handlers)
def swallowed_exception(handler: Handler, repo: Repo) -> Iterator[Finding]:
    """A handler takes every error of a step that matters, and tells nobody.

    Why it breaks: the work is lost, and the caller carries on as if it were done. It is high when the function then
    reports success.

    Fires on: a broad `except`, `catch`, `.catch()` or `suppress()` that does nothing, only rolls back, or reacts to one
    kind of error and drops the rest; and one that only logs the failure of the function's one write before it reports
    success. It is low unless a success, a commit or a short function is at stake. In a grown project it is also low
    unless the handler guards a write, reacts to one kind of error and drops the rest.

    Quiet on: a narrow handler; an empty default for one library's errors; parsing, probing, closing and best-effort
    extras such as notifications; a handler whose comment gives a reason; front-end code that claims no success.
    """
    if (loss := loss_in(repo, handler)) is None:
        return
    reaction, node, stake, success = handler.reaction, handler.node, loss.stake, loss.success
    if (route := route_around(repo, node)) and route.is_socket:
        return  # The sockets seam judges these.
    is_overlooked = reaction == "partial" and stake.kind == "write" and not handler.whole.enclosing(ir.Loop)
    is_sure = loss.is_plain and (is_in_full_sight(repo, node) or (is_overlooked and not is_one_off(node.module.path)))
    call, place = f"`{dotted(stake.call.callee)}`", place_of(node)
    verb = {"logs": "only logged", "partial": "dropped unless it is the one kind tested for"}.get(reaction, "swallowed")
    outcome = f"still reaches {quoted(success)}" if success else "carries on, and nothing records the failure"
    yield Finding(
        node,
        bug=f"an error from {call} is {verb}" + (", and success is reported" if success else ""),
        trigger=f"{quoted(stake.call)} fails: {place} {outcome}",
        remedy=f"re-raise or return the failure, or catch only the error that {call} is expected to give",
        subject=stake.call.name,
        related=[(stake.call, "can fail here"), *([(success, "reports success")] if success else [])],
        severity=Severity.LOW if not is_sure else Severity.HIGH if success else None,
    )
