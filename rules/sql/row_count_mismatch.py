from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    ir,
    place_of,
    quoted,
    rule,
)
from bughunt.api.queries import Query, queries
from bughunt.api.sql import clauses_of, is_curated, loose_lookup, range_counter, stands_alone


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=queries)
def row_count_mismatch(query: Query, repo: Repo) -> Iterator[Finding]:
    """A read that insists on one row can get several, or none.

    Why it breaks: helpers such as `queryRow`, `.one()` and `.get()` throw unless the count is right.

    Fires on: a one-row read of one table by one or two columns that no unique key covers, and an exactly-one read for
    every integer in a range of ids. It is low for an optional read by two columns, which code often keeps unique,
    for a table that only an admin site fills, and in a function that is long or that the project already calls.

    Quiet on: unique keys, partial unique indexes, LIMIT 1, aggregates, tokens and other systems' ids, an optional read
    by name, soft-deleted tables, tables whose keys are not fully known, and code that handles the error.
    """
    if query.rows not in ("one", "optional") or query.kind != "select" or query.node.enclosing(ir.Try):
        return
    if query.rows == "one" and (counter := range_counter(repo, query)):
        yield Finding(
            query.node,
            bug=f"exactly one row of `{query.table}` is demanded for every {quoted(counter)} in a range",
            trigger=f"a row of `{query.table}` was deleted, or its id was skipped: the read throws and the loop stops",
            remedy="use the read that allows for no row, and skip missing ids",
            subject=f"{query.table} range",
        )
    elif lookup := loose_lookup(repo, query):
        table, columns = lookup
        is_likely = query.rows == "one" or len(columns) == 1
        listed = ", ".join(f"`{column}`" for column in columns)
        yield Finding(
            query.node,
            bug=f"one row of `{table.name}` is expected for {listed}, which no unique key covers",
            trigger=f"two rows of `{table.name}` share {listed}: {place_of(query.node)} throws",
            remedy=f"add a unique constraint on {listed}, or order the rows and take the first",
            subject=f"{table.name} {listed}",
            related=[(clauses_of(repo, query).filters[0].node, "the filter")],
            severity=None
            if is_likely and stands_alone(repo, query.node) and not is_curated(repo, table)
            else Severity.LOW,
        )
