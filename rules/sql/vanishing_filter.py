from collections.abc import Iterator

from bughunt.api import MIGRATION_PATH, Finding, Repo, Seam, Severity, rule
from bughunt.api.queries import Query, distinct_queries, is_in_full_sight, skipped_ids_of, vanishing_of


@rule(seam=Seam.SQL, severity=Severity.CRITICAL, on=distinct_queries, is_unproven=True)
def vanishing_filter(query: Query, repo: Repo) -> Iterator[Finding]:
    """Every condition of a query can be left out, so that it matches all rows.

    Why it breaks: Prisma and TypeORM drop a key whose value is undefined, and most ORMs treat an empty `where`,
    `and()`, `or()` or `Q()` as no filter. Raw SQL whose WHERE is appended under an `if` has the same fault.

    Fires on: an update or delete whose conditions are all optional (critical); a lookup of one row by a key that can
    be undefined, and a read whose only filter is built from, or skipped for, an empty list that callers must
    give (high). Also a write that keeps its scope, but skips its test of such a list of ids when that is empty (high).

    Quiet on: optional filters on a listing; otherwise, one condition that stays; a test of the values beforehand;
    Prisma's unique lookups, and its `strictUndefinedChecks`, which throw instead.
    """
    is_write = query.kind in ("update", "delete")
    is_partial = query.table is None and query.sql is None
    if (
        is_partial
        or query.has_step("unique")
        or query.row
        or not (query.is_run and (is_write or query.kind == "select"))
    ):
        return
    vanishing = vanishing_of(repo, query) or (skipped_ids_of(query) if is_write else None)
    if vanishing is None or not vanishing.how or MIGRATION_PATH.search(query.node.module.path):
        return
    is_lookup = query.rows in ("first", "one") and not query.order and query.traits.get("undefined") == "vanishes"
    is_listing = vanishing.is_empty_list and (query.sql is None or is_in_full_sight(repo, query.node))
    if not (is_write or is_lookup or is_listing):
        return
    table = f"`{query.table}`"
    rows = f"every row of {table}{' that the other conditions allow' if vanishing.part else ''}"
    result = f"{rows} is {query.kind}d" if is_write else f"{rows} matches"
    if is_lookup:
        result = f"the first row of {table} is returned, whoever it belongs to"
    extent = "id" if vanishing.part else "whole"
    yield Finding(
        vanishing.part or query.node,
        bug=f"the {extent} filter of this {query.kind if is_write else 'read'} of {table} can vanish",
        trigger=f"{vanishing.how}: {result}",
        remedy=f"return or throw before the query when {vanishing.how}",
        subject=f"{query.kind} {query.table}",
        related=[(query.node, "sent here")] if vanishing.part else [(c, "the filter") for c in query.conditions[:1]],
        severity=None if is_write and not vanishing.part else Severity.HIGH,
    )
