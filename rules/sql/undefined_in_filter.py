from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    ir,
    is_null,
    rule,
)
from bughunt.api.queries import (
    Query,
    how_undefined,
    queries,
    treatment_of_undefined,
    vanishing_of,
)


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries, is_unproven=True)
def undefined_in_filter(query: Query, repo: Repo) -> Iterator[Finding]:
    """A column is compared with a value that can be undefined.

    Why it breaks: Sequelize, Knex and TypeORM 1 throw. Drizzle sends `= NULL`, which matches nothing. Prisma and
    TypeORM 0.3 drop the key, so a write meant for one row reaches all that the other conditions allow.

    Fires on: an optional parameter or field, `user?.id`, a conditional with an `undefined` arm, and Drizzle's
    `eq(column, null)`.

    Quiet on: a value that is tested first; Drizzle's `and(scope, wanted ? condition : undefined)`; a key that Prisma
    drops from a listing, which is how optional filters are written; a request's missing field, where that only gets
    the request an error or no rows; in a grown project, the session and the route's parameters.
    """
    if "undefined" not in query.traits:
        return
    for column, operator, value, node, _ in query.filters:
        if value is None or operator not in ("=", "!=") or (node is query.node and not query.conditions):
            continue  # A lookup by an undefined primary key just finds nothing.
        is_null_compared = query.traits["undefined"] == "null" and is_null(value) and isinstance(node, ir.Call)
        found = ("any run", False) if is_null_compared else how_undefined(repo, value)
        treatment = treatment_of_undefined(repo, query) if found else None
        if found is None or treatment is None:
            continue
        how, is_clients_choice = found
        if is_clients_choice and treatment != "vanishes":
            continue
        if treatment == "vanishes":
            is_widened = query.kind in ("update", "delete") and column == "id" and not query.has_step("unique")
            if not is_widened or vanishing_of(repo, query):
                continue
        result = {
            "throws": f"{query.library.capitalize()} throws on the undefined value",
            "null": f"the query has `{column} {operator} NULL`, which is never true",
            "vanishes": f"the key is dropped, and every `{query.table}` row that the rest allows is {query.kind}d",
        }[treatment]
        rows = f"`{query.table}`" if query.table else "this query"
        absence = "null" if is_null_compared else "undefined"
        yield Finding(
            node,
            bug=f"{rows} is filtered on `{column}` by a value that can be {absence}",
            trigger=f"{how}: {result}",
            remedy=f"use `isNull` for `{column}`"
            if is_null_compared
            else f"add the condition on `{column}` only when it has a value, or reject the call",
            subject=f"{query.table}.{column}",
            severity=Severity.CRITICAL if treatment == "vanishes" else None,
        )
