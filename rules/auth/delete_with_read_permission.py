from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, quoted, rule, words
from bughunt.api.queries import query_of
from bughunt.api.routes import (
    Guard,
    Level,
    Right,
    Route,
    caller_in,
    changes_in,
    guards_of,
    own_guards,
    right_named,
    routes,
)


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=routes)
def delete_with_read_permission(route: Route, repo: Repo) -> Iterator[Finding]:
    """A route deletes an object, and asks only for the permission to read it.

    Why it breaks: everyone who may look at the object may also destroy it.

    Fires on: a route whose only permission check names a right such as `read` or `view_post`, and which deletes the
    very object that was checked, or a row of the model that the permission names.

    Quiet on: deleting something else, such as one's own bookmark of it; a delete that is scoped to the caller.
    """
    checks = [each for each in own_guards(repo, route) if each.level > Level.LOGIN]
    named = right_named(checks[0]) if len(checks) == 1 else None
    if named is None or named[0] is not Right.READ:
        return
    for call, kind in changes_in(repo, route.handler):
        if kind == "delete" and _is_of_checked(repo, call, checks[0], named[1]):
            if sum(each.level > Level.LOGIN for each in guards_of(repo, route)) == 1:
                yield Finding(
                    checks[0].node,
                    bug=f"{route.label} deletes with `{dotted(call.callee)}`, but asks only for {quoted(named[1])}",
                    trigger=f"a caller who has only {quoted(named[1])} sends {route.label}: the object is deleted",
                    remedy=f"ask {checks[0].label} for the permission to delete",
                    subject=route.label,
                    related=[(call, "the delete")],
                )
            return


def _is_of_checked(repo: Repo, call: ir.Call, check: Guard, right: ir.Node) -> bool:
    if isinstance(call.receiver, ir.Name) and not call.args:
        given = [dotted(each) for inner in check.node.find(ir.Call) for each in inner.args]
        if call.receiver.id in given:
            return True
    query = next(filter(None, (query_of(repo, each) for each in call.find(ir.Call))), None)
    table = words(query.table or "") if query else ()
    return bool(table) and words(right.text)[-len(table) :] == table and not caller_in(repo, call)
