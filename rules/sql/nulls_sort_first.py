from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.queries import Query
from bughunt.api.schema import dialect_of
from bughunt.api.sql import Statement, nullable_tops, sql_and_orm_queries


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_and_orm_queries)
def nulls_sort_first(query: Statement | Query, repo: Repo) -> Iterator[Finding]:
    """The top rows are picked by a descending sort on a column that can be NULL.

    Why it breaks: PostgreSQL puts NULL above every value, so `DESC` gives the rows with no value first. The "latest" or
    "best" row is then one that has no date or score.

    Fires on: the first sort key under LIMIT, `first()`, DISTINCT ON, SELECT INTO or a rank that is compared, when it
    comes from an outer join (high) or is a nullable column (medium). Many nullable columns are always filled, so in a
    grown project the second is low unless raw SQL picks one row and another query sorts it NULLS LAST.

    Quiet on: `NULLS LAST`, an explicit `NULLS FIRST`, a filter on the column or on a status, a column that has a
    default or that every insert fills, paged lists, SQLite and MySQL.
    """
    for top in nullable_tops(repo, query):
        if dialect_of(repo, top.node.module.path) in ("sqlite", "mysql"):
            return
        yield Finding(
            top.node,
            bug=f"the top row is picked by `{top.column}` descending, and PostgreSQL sorts NULL first",
            trigger=f"{top.when}: that row wins over every row that has a value",
            remedy=f"sort `{top.column}` with NULLS LAST, or filter the NULLs out",
            subject=top.subject,
            related=[(top.join, "the outer join")] if top.join else [],
            severity=None if top.join else Severity.MEDIUM if top.is_shown else Severity.LOW,
        )
