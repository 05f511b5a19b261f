from collections.abc import Iterator
from itertools import islice

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, conflicting_key, is_young, migrations


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations)
def conflicting_seed_insert(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A migration inserts a fixed row that may be there already.

    Why it breaks: the application, an administrator or a seed script may have made the row first. The unique key
    then fails the migration on that database alone.

    Fires on: an insert of fixed values for a whole unique key, into a table from an earlier migration. In a long
    history it is low, and older code must name the value, as a seed usually comes with the feature that needs it.

    Quiet on: `ON CONFLICT`, `WHERE NOT EXISTS`, an existence test or a delete before it, a table from the same
    change, and a table that the project's migrations routinely fill.
    """
    seeds = ((step, key) for step in migration.database_steps if (key := conflicting_key(migration, step)))
    for step, key in islice(seeds, 1):
        row = " and ".join(f"`{column} = {value[:40]}`" for column, value in key.items())
        yield Finding(
            step.node,
            bug=f"an insert with no conflict clause gives `{step.table}` a fixed `{', '.join(key)}`, which is unique",
            trigger=f"migrate a database that already has a row with {row}: the migration fails",
            remedy="skip the row when it exists, as with `ON CONFLICT DO NOTHING`",
            subject=f"{step.table} {row}",
            severity=None if is_young(migration) else Severity.LOW,
        )
