from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    arguments_by_param,
    callers_of,
    dotted,
    ir,
    is_null,
    reaching,
    rule,
    version_of,
)
from bughunt.api.queries import Query, how_undefined, queries, vanishing_of


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def undefined_in_filter(query: Query, repo: Repo) -> Iterator[Finding]:
    """A column is compared with a value that can be undefined.

    Why it breaks: Sequelize, Knex and TypeORM 1 throw. Drizzle sends `= NULL`, which matches nothing. Prisma and
    TypeORM 0.3 drop the key, so a write meant for one row reaches all that the other conditions allow.

    Fires on: an optional parameter or field, a conditional with an `undefined` arm, and Drizzle's `eq(column, null)`.
    It is low where the library throws and every caller in sight gives the value, and for a field that middleware
    puts on the request.

    Quiet on: a value that is tested first; Drizzle's `and(scope, wanted ? condition : undefined)`; a key that Prisma
    drops from a listing, which is how optional filters are written.
    """
    treatment = query.traits.get("undefined")
    if treatment is None:
        return
    version = version_of(repo, query.traits["packages"][0], query.node.module.path)
    if version and list(version) >= query.traits.get("undefined_throws_from", [999]):
        treatment = "throws"
    for column, operator, value, node, _ in query.filters:
        if value is None or operator not in ("=", "!=") or (node is query.node and not query.conditions):
            continue  # A lookup by an undefined primary key just finds nothing.
        is_null_compared = treatment == "null" and is_null(value) and isinstance(node, ir.Call)
        how = "always" if is_null_compared else how_undefined(repo, value)
        if how is None or (treatment != "vanishes" and (how.startswith("the request") or how.endswith("is missing"))):
            continue  # A malformed request or payload that gets an error or no rows is no fault.
        if treatment == "vanishes":
            is_widened = query.kind in ("update", "delete") and column == "id" and not query.has_step("unique")
            if not is_widened or vanishing_of(repo, query):
                continue
        result = {
            "throws": f"{query.library.capitalize()} throws on the undefined value",
            "null": f"the query has `{column} {operator} NULL`, which is never true",
            "vanishes": f"the key is dropped, and every `{query.table}` row that the rest allows is {query.kind}d",
        }[treatment]
        is_unlikely = treatment == "throws" and _is_likely_given(repo, value)
        is_unlikely |= treatment != "vanishes" and _is_set_by_middleware(value)
        rows = f"`{query.table}`" if query.table else "this query"
        absence = "null" if is_null_compared else "undefined"
        yield Finding(
            node,
            bug=f"{rows} is filtered on `{column}` by a value that can be {absence}",
            trigger=f"{'any run' if how == 'always' else how}: {result}",
            remedy=f"use `isNull` for `{column}`"
            if is_null_compared
            else f"add the condition on `{column}` only when it has a value, or reject the call",
            subject=f"{query.table}.{column}",
            severity=Severity.CRITICAL if treatment == "vanishes" else Severity.LOW if is_unlikely else None,
        )


def _is_set_by_middleware(value: ir.Node) -> bool:
    """The project's own additions to a request are typed as optional, as not every route has them."""
    return dotted(value).rpartition(".")[0] in ("req", "request", "res.locals", "ctx.state")


def _is_likely_given(repo: Repo, value: ir.Node) -> bool:
    """Other files use the function, and none is seen to leave the parameter out. One that did would fail at once."""
    sites = [each.site for each in reaching(value) if not each.keys] if isinstance(value, ir.Name) else []
    function = sites[0].function if sites and isinstance(sites[0], ir.Param) else None
    if function is None or not function.name or len(repo.mentioning(function.name, value.module.language)) < 2:
        return False
    return all(sites[0] in arguments_by_param(call, function) for call in callers_of(repo, function) or ())
