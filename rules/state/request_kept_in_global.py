from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, always_before, inputs_of, ir, place_of, quoted, rule, variable_of
from bughunt.api.state import is_kept_on_purpose

_REQUESTS = ("req", "request")


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=ir.Assign, is_unproven=True)
def request_kept_in_global(assign: ir.Assign, repo: Repo) -> Iterator[Finding]:
    """A handler keeps part of its request in a module-level variable, and reads it back after an `await`.

    Why it breaks: another request runs during the wait and overwrites the variable, so this one goes on with the other
    caller's data.

    Fires on: a top-level variable set from `req` or `request` in an async function that later awaits and then reads it.

    Quiet on: a local variable; a value that is set once, under a test of the variable itself; a cache.
    """
    function, target = assign.function, assign.target
    if not (function and function.is_async and assign.value and assign.operator == "=" and isinstance(target, ir.Name)):
        return
    variable = None if assign.declares or is_kept_on_purpose(target.id) else variable_of(target)
    if variable is None or not isinstance(variable.scope, ir.Module):
        return
    if not any(isinstance(each.site, ir.Param) and each.site.name in _REQUESTS for each in inputs_of(assign.value)):
        return
    uses = [use for use in variable.uses if use.scope is function]
    if any(isinstance(use.statement, ir.If) and use.statement.contains(assign) for use in uses):
        return
    waits = [wait for wait in function.find(ir.Await) if always_before(assign, wait)]
    if late := next((use for use in uses if waits and waits[0].end <= use.start), None):
        yield Finding(
            assign,
            bug=f"`{target.id}` is shared by all requests, and is read again after {quoted(waits[0])}",
            trigger=f"a second request enters {place_of(assign)} during that wait: "
            f"the first goes on with the second's {quoted(assign.value)}",
            remedy=f"make `{target.id}` a local variable, and pass it to what needs it",
            subject=target.id,
            related=[(late, "read here")],
        )
