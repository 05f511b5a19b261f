from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, quoted, rule, string_of
from bughunt.api.queries import Query, is_run_by_hand, queries
from bughunt.api.sql import fails_on_null, first_unguarded, holders_of


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=queries, is_unproven=True)
def empty_aggregate_used(query: Query, repo: Repo) -> Iterator[Finding]:
    """An ORM's sum, average, minimum or maximum is computed with as if there were always rows.

    Why it breaks: over no rows these give None, not 0, and arithmetic on None raises a TypeError.

    Fires on: Django's `aggregate(…)["total"]` and SQLAlchemy's `scalar()` of `func.sum`, used with no test before.

    Quiet on: `or 0`, `default=`, `Coalesce`, counts, scripts, and a function that first checks that there are rows.
    """
    names = query.traits.get("null_on_no_rows")
    for total, holders in _totals(query, names) if names and not is_run_by_hand(query.node.module.path) else ():
        use = first_unguarded(holders, filter(fails_on_null, holders))
        if use and not any(sign in query.node.scope.text for sign in ("exists(", "count(", "Count(")):
            rows = f"`{query.table}`" if query.table else "the query"
            yield Finding(
                use,
                bug=f"{quoted(total)} is None over no rows, but is used untested",
                trigger=f"no row of {rows} matches: {place_of(use)} raises a TypeError",
                remedy=f"give {quoted(total)} a default, as with `or 0`",
                subject=f"{query.table} {total.name}",
            )


def _totals(query: Query, names: list[str]) -> Iterator[tuple[ir.Call, list[ir.Node]]]:
    """Each aggregate, with the expressions that hold its value."""
    for role, call in query.steps:
        for total in (*call.args, *(field.value for field in call.keywords)) if role in ("aggregate", "select") else ():
            if not (isinstance(total, ir.Call) and total.name in names) or total.argument(None, "default"):
                continue
            if role == "aggregate":
                key = (
                    total.parent.key
                    if isinstance(total.parent, ir.Field)
                    else f"{string_of(total.argument(0))}__{total.name.lower()}"
                )
                reads = (each.parent for each in holders_of(query.node) if isinstance(each.parent, ir.Index))
                yield total, [use for read in reads if string_of(read.key) == key for use in holders_of(read)]
            elif query.node.name.startswith("scalar") and query.rows != "many" and not query.has_step("group"):
                yield total, holders_of(query.node)
