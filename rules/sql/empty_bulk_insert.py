from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, possibly_empty, quoted, rule
from bughunt.api.queries import ListSlot, list_slots


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=list_slots)
def empty_bulk_insert(slot: ListSlot, repo: Repo) -> Iterator[Finding]:
    """A multi-row insert is built from a list that can be empty.

    Why it breaks: `VALUES` with no rows is a syntax error, and Drizzle and Knex throw before they send anything.

    Fires on: rows joined into raw `VALUES`, and a list given to Knex's `insert` or to the `values` of Drizzle, Kysely
    or SQLAlchemy.
    It is low unless the list is shown to be empty at times: a client's with no validator, a field that starts empty,
    or the parameter of a new function. What a query or a filter gives counts only in a small project or in new code.

    Quiet on: a guard on the list or its source; `bulk_create`, `bulkCreate`, `createMany` and `executemany`, which
    accept an empty list.
    """
    if slot.keyword != "VALUES" or slot.query is None:
        return
    if empty := possibly_empty(repo, slot.value, slot.query.node):
        name, table = quoted(empty.collection), f"`{slot.query.table}`" if slot.query.table else "the table"
        yield Finding(
            slot.query.node,
            bug=f"the rows written to {table} come from {name}, with no emptiness check",
            trigger=f"{empty.how}: {slot.failure or 'the statement ends at `VALUES` and is a syntax error'}",
            remedy=f"skip the insert when {name} is empty",
            subject=slot.query.table or "",
            severity=None if empty.is_shown else Severity.LOW,
        )
