from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import (
    Migration,
    MigrationStep,
    habit_of,
    is_new_table,
    is_on_postgres,
    is_young,
    migrations,
    names,
    null_source,
    steps_until,
)


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations)
def not_null_checked_under_lock(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """SET NOT NULL scans a live table under an exclusive lock, in a project that avoids that.

    Why it breaks: PostgreSQL reads every row while reads and writes wait, unless a valid check constraint already
    proves that the column has no NULL.

    Fires on: SET NOT NULL with no such check, where four in five of the project's recent ones had a check first. In
    a long history it is low unless five or more, and all, did.

    Quiet on: projects that require columns directly, a table from the same change, SQLite and MySQL, and a column
    with no backfill, which `not-null-without-backfill` reports.
    """
    steps = (step for step in migration.database_steps if _requires(migration, step))
    step = next((step for step in steps if not _is_proven(migration, step)), None)
    if step is None or is_new_table(migration, step) or not is_on_postgres(migration):
        return
    habit = habit_of(migration, _requires, _is_proven)
    if habit.holds(at_least=2) and not null_source(migration, step, step.name):
        yield Finding(
            step.node,
            bug=f"`{step.target}` becomes NOT NULL with no check to prove it, though {habit.share} had one",
            trigger=f"deploy while `{step.table}` is large and in use: every query on it waits for the whole scan",
            remedy=f"first add `CHECK ({step.name} IS NOT NULL) NOT VALID`, and validate it in a later transaction",
            subject=step.target,
            related=habit.example,
            severity=None if is_young(migration) or habit.is_unbroken(at_least=5) else Severity.LOW,
        )


def _requires(migration: Migration, step: MigrationStep) -> bool:
    return step.kind == "set_not_null" and step.table not in migration.created_tables


def _is_proven(migration: Migration, step: MigrationStep) -> bool:
    keys = (each.key for each in steps_until(migration, step) if each.key and each.key.kind == "check")
    return any(names(key.condition, step.name) and "not null" in key.condition.lower() for key in keys)
