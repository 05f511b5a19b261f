from collections.abc import Iterator

from bughunt.api import MIGRATION_PATH, Finding, Repo, Seam, Severity, ir, place_of, rule
from bughunt.api.queries import Query, distinct_queries, is_in_full_sight, queries, vanishing_of
from bughunt.api.sql import is_said_to_mean_every_row, means_every_row, unused_id_of


@rule(seam=Seam.SQL, severity=Severity.CRITICAL, on=distinct_queries)
def unfiltered_orm_write(query: Query, repo: Repo) -> Iterator[Finding]:
    """An ORM update or delete that is meant for some rows has no filter.

    Why it breaks: the write reaches the whole table.

    Fires on: no `where`, or an empty one, in a function with an id parameter that it never uses (critical); and, in a
    function that does not refill the table, `where: {}`, or no `where` when no other code bears on it (high).

    Quiet on: functions, routes and actions named for clearing everything; migrations; a query that other code may
    still filter.
    """
    function = query.node.function
    if query.kind not in ("update", "delete") or not (query.steps and query.is_run and query.is_whole and function):
        return
    if query.row or query.filters or query.has_unread_filters or query.has_step("bulk", "scope", "unique"):
        return
    if _is_handed_rows(query):
        return
    if query.conditions and not vanishing_of(repo, query):
        return
    if means_every_row(function.name) or MIGRATION_PATH.search(function.module.path):
        return
    if param := unused_id_of(function):
        yield Finding(
            query.node,
            bug=f"this {query.kind} of `{query.table}` has no filter, and `{param.name}` is never used",
            trigger=f"call `{function.name}` with any `{param.name}`: every `{query.table}` row is {query.kind}d",
            remedy=f"filter the {query.kind} by `{param.name}`",
            subject=f"{query.kind} {query.table}",
        )
        return
    is_refilled = any(
        each.kind == "insert" and each.table == query.table and function.contains(each.node)
        for each in queries(repo, function.module)
    )
    is_empty_where = any(
        isinstance(each, ir.Record) and not each.fields and isinstance(each.parent, ir.Field)
        for each in query.conditions
    )
    is_slip = (
        not query.traits.get("empty_where_means_all")
        if is_empty_where
        else not query.conditions and is_in_full_sight(repo, query.node)
    )
    if is_slip and not is_refilled and not is_said_to_mean_every_row(repo, query.node):
        yield Finding(
            query.node,
            bug=f"this {query.kind} of `{query.table}` has {'an empty' if is_empty_where else 'no'} filter",
            trigger=f"`{query.table}` has more than one row when {place_of(query.node)} runs: all are {query.kind}d",
            remedy=f"add the conditions that pick the rows of `{query.table}`",
            subject=f"{query.kind} {query.table}",
            severity=Severity.HIGH,
        )


def _is_handed_rows(query: Query) -> bool:
    """As in `session.delete(user)` and `session.execute(update(User), rows)`."""
    call = query.node
    if query.steps[-1].role == "send":
        return len(call.args) > 1
    if not (isinstance(call, ir.Call) and call.is_python and call.name == "delete" and call.receiver and call.args):
        return False
    return call.args[0] is query.model and call.args[0].text[:1].islower()
