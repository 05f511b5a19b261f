from collections.abc import Iterator

from bughunt.api import MIGRATION_PATH, Finding, Repo, Seam, Severity, explicit_params, rule, variable_of, words
from bughunt.api.queries import Query, queries, vanishing_of

_MEANS_ALL = frozenset({"all", "reset", "clear", "purge", "truncate", "wipe", "seed", "clean", "cleanup", "flush"})


@rule(seam=Seam.SQL, severity=Severity.CRITICAL, on=queries)
def unfiltered_orm_write(query: Query, repo: Repo) -> Iterator[Finding]:
    """A function is told which row to change, and its ORM update or delete has no filter.

    Why it breaks: the write reaches the whole table.

    Fires on: no `where`, or an empty one, in a function with an id parameter that it never uses.

    Quiet on: functions named for clearing everything; migrations; a query that other code may still filter.
    """
    function = query.node.function
    if query.kind not in ("update", "delete") or not (query.steps and query.is_run and query.is_whole and function):
        return
    if query.row or query.filters or query.has_unread_filters or query.has_step("bulk", "scope", "unique"):
        return
    if query.conditions and not vanishing_of(repo, query):
        return
    if _MEANS_ALL.intersection(words(function.name)) or MIGRATION_PATH.search(function.module.path):
        return
    for param in explicit_params(function):
        variable = variable_of(param.target)
        if variable and not variable.uses and words(param.name)[-1:] in (("id",), ("ids",)):
            yield Finding(
                query.node,
                bug=f"this {query.kind} of `{query.table}` has no filter, and `{param.name}` is never used",
                trigger=f"call `{function.name}` with any `{param.name}`: every `{query.table}` row is {query.kind}d",
                remedy=f"filter the {query.kind} by `{param.name}`",
                subject=f"{query.kind} {query.table}",
            )
            return
