from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, possibly_empty, quoted, rule
from bughunt.api.migrations import is_migration
from bughunt.api.queries import ListSlot, list_slots
from bughunt.api.schema import dialect_of


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=list_slots)
def empty_in_list(slot: ListSlot, repo: Repo) -> Iterator[Finding]:
    """A list that can be empty is expanded into `IN (…)`.

    Why it breaks: PostgreSQL and MySQL reject `IN ()` as a syntax error. SQLite accepts it, so tests often pass.

    Fires on: joined values or placeholders, psycopg2's `IN %s`, `IN (?)` and `IN (:ids)` given an array, Drizzle's
    `sql` tag, `Prisma.join`, TypeORM's `:...ids`, Kysely's `in`, and `inArray` before Drizzle 0.32.1.
    It is low unless the list is shown to be empty at times: a client's with no validator, a field that starts empty,
    or the parameter of a new function. What a query or a filter gives counts only in a small project or in new code.

    Quiet on: a guard on the list or on its source, here or in every caller; a chunk of a larger list; `= ANY(…)`;
    the helpers of Django, SQLAlchemy, Knex, Sequelize, Prisma and current Drizzle; projects that use only SQLite.
    """
    if slot.keyword == "VALUES":
        return
    empty = possibly_empty(repo, slot.value, slot.node, *([slot.query.node] if slot.query else []))
    if empty is None or (not slot.keyword and isinstance(empty.collection, ir.Member)):
        return
    if not empty.is_shown and is_migration(repo, slot.node.module.path):
        return
    dialect = dialect_of(repo, slot.node.module.path)
    if dialect == "sqlite" and not slot.failure:
        return
    if slot.query is None and not slot.failure and "ANY(" in slot.node.scope.text:
        return  # The SQLite arm of a helper that serves both databases.
    name = quoted(empty.collection)
    database = {"postgres": "PostgreSQL rejects", "mysql": "MySQL rejects"}.get(
        dialect or "", "PostgreSQL and MySQL reject"
    )
    skip = "leave the condition out" if slot.keyword == "NOT IN" else "skip the query"
    yield Finding(
        slot.query.node if slot.query and slot.query.sql else slot.node,
        bug=f"{name} is expanded into {f'`{slot.keyword} (…)`' if slot.keyword else 'SQL'} with no emptiness check",
        trigger=f"{empty.how}: {slot.failure or f'{database} `{slot.keyword} ()` as a syntax error'}",
        remedy=f"{skip} when {name} is empty",
        subject=f"{slot.keyword} {slot.query.table if slot.query else ''}",
        related=[(slot.value, "the list is expanded here")]
        if slot.query and not slot.query.node.contains(slot.value)
        else [],
        severity=None if empty.is_shown else Severity.LOW,
    )
