from collections.abc import Iterator

from bughunt.api import MIGRATION_PATH, Finding, Pattern, Repo, Seam, Severity, possibly_empty, quoted, rule
from bughunt.api.queries import Query, queries, query_held_by
from bughunt.api.sql import clauses_of

_DIFFERS_FROM_ALL = Pattern(r"(<>|!=)\s*all\s*\(")


@rule(seam=Seam.SQL, severity=Severity.CRITICAL, on=queries)
def empty_not_in_write(query: Query, repo: Repo) -> Iterator[Finding]:
    """An update or delete is held back only by `NOT IN` a list that can be empty.

    Why it breaks: every ORM turns an empty `NOT IN` into "true", so the write reaches the whole table.

    Fires on: `notInArray`, `notIn`, `whereNotIn`, `not_in`, `exclude(…__in=…)` and `<> ALL(…)` as a write's only
    condition. It is low unless the list is shown to be empty at times, as for `empty-in-list`.

    Quiet on: a write that is also scoped, such as to one parent, where an empty list rightly means "remove them
    all"; a guard on the list; a subquery.
    """
    if query.kind not in ("update", "delete") or (query.sql and not _DIFFERS_FROM_ALL.search(query.sql.filled())):
        return
    clauses = clauses_of(repo, query)
    if clauses.has_unread_filters or len(clauses.filters) != 1:
        return
    column, operator, value, _, _ = clauses.filters[0]
    if operator != "not in" or value is None or query.traits.get("empty_list", {}).get("breaks"):
        return
    if query.table is None or query_held_by(repo, value) or MIGRATION_PATH.search(query.node.module.path):
        return
    if empty := possibly_empty(repo, value, query.node):
        name = quoted(empty.collection)
        yield Finding(
            query.node,
            bug=f"this {query.kind} of `{query.table}` is limited only by `{column}` not being in {name}",
            trigger=f"{empty.how}: every row of `{query.table}` is {query.kind}d",
            remedy=f"skip the {query.kind} when {name} is empty, or scope it to its parent",
            subject=f"{query.table}.{column}",
            severity=None if empty.is_shown else Severity.LOW,
        )
