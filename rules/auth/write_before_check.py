from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    rule,
)
from bughunt.api.routes import Route, late_check, routes


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=routes, is_unproven=True)
def write_before_check(route: Route, repo: Repo) -> Iterator[Finding]:
    """An object is changed before the check of who may change it.

    Why it breaks: the check still refuses the request, but the write has happened and stays.

    Fires on: a write by a client's id, or to the object fetched by it, that comes before the first check or
    caller-scoped lookup of that id; any write before the handler's only login or admin check.

    Quiet on: a write in a transaction, which the refusal rolls back; a write that is itself scoped to the caller; a
    refusal that is not about the caller, such as a quota; what a helper stores on its way.
    """
    if late := late_check(repo, route):
        gate, reach, call = late
        target = f" someone else's `{reach.key}`" if reach else ""
        check = f"`{dotted(gate.node.callee)}`" if isinstance(gate.node, ir.Call) else gate.label
        yield Finding(
            call,
            bug=f"`{dotted(call.callee)}` writes before {check} checks the caller",
            trigger=f"a caller with no right sends {route.label}{target}: it is refused, but the write stays",
            remedy=f"move the check above `{dotted(call.callee)}`",
            subject=f"{route.label} {call.name}",
            related=[(gate.node, "the check")],
        )
