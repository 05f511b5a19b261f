from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, rule, user_of
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import Route, handlers, stray_children


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=handlers, explains=("checked-id-differs", "unscoped-object-lookup"))
def child_outside_parent(route: Route, repo: Repo) -> Iterator[Finding]:
    """The caller is admitted to a parent, and a child is then taken by its id alone, whichever parent it has.

    Why it breaks: the client chooses both ids. It passes the check with a project of its own, and names a task
    of someone else's.

    Fires on: a query, repository or service that picks a row by a client's id and nothing else, where the row's table
    has a column for a parent that the same request names, and the handler or its guard checks that parent. The column
    is known from the schema, or from the file's other queries. It is medium when the route only reads, and low
    when the row is only linked to another, or, in a grown project, only read ahead of a call that is given both ids.

    Quiet on: a child that is looked up within its parent, compared with anything of the caller's or the request's, or
    handed to a check; a guard that reads the child's id too; a role that does not depend on the parent; admin routes.
    """
    for child, parent, admission, column, link, is_aside in stray_children(repo, route):
        lookup, (_, holder) = child.lookup, user_of(child.lookup.call)
        is_only_linked = isinstance(holder, ir.Assign) and isinstance(holder.target, ir.Member) and not lookup.is_write
        is_slight = (is_only_linked and route.is_write) or (is_aside and not is_in_full_sight(repo, lookup.call))
        yield Finding(
            lookup.call,
            bug=f"{route.label} checks `{parent}`, but `{dotted(lookup.call.callee)}` takes `{child.name}` "
            f"whatever its `{column}`",
            trigger=f"send one's own `{parent}` with the `{child.name}` of another's row: "
            f"the check passes and the row is {'read' if route.is_read else 'acted on'}",
            remedy=f"filter by `{column}` too, or refuse a row whose `{column}` is not `{parent}`",
            subject=f"{route.label} {child.keys[-1]}",
            related=[(lookup.key, "the unchecked id"), (admission, "the check"), (link, "the row's parent")],
            severity=Severity.LOW if is_slight else Severity.MEDIUM if route.is_read else None,
        )
