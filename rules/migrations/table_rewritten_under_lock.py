from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, MigrationStep, migrations, rewrite_cause, worst_lock


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations)
def table_rewritten_under_lock(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A live table is rewritten while all access to it is locked out.

    Why it breaks: PostgreSQL copies every row, and rebuilds every index, under an exclusive lock.

    Fires on: a change of type that changes how values are stored; a new column that is serial, stored or has a
    volatile default (any default, if the settings name PostgreSQL 10 or older); `VACUUM FULL` and `CLUSTER`. The
    severity follows `blocking-index-build`.

    Quiet on: a longer `varchar`, `varchar` to `text`, more digits for a `numeric`, a constant default or `now()`,
    a table from the same change, SQLite and MySQL.
    """
    steps = (step for step in migration.database_steps if rewrite_cause(migration, step))
    if worst := worst_lock(migration, steps, lambda _, step: step.kind == "set_type"):
        step, risk = worst
        yield Finding(
            step.node,
            bug=f"{rewrite_cause(migration, step)} rewrites all of `{step.table}` under an exclusive lock",
            trigger=f"deploy while `{step.table}` is large and in use: every query on it waits for the whole copy",
            remedy=_remedy(step),
            subject=step.target,
            related=risk.related,
            severity=risk.severity,
        )


def _remedy(step: MigrationStep) -> str:
    if "rewrite" in step.traits:
        return f"take this out of the migration, and compact `{step.table}` with `pg_repack` or while it is idle"
    if step.kind == "add_column":
        return f"add `{step.name}` as a plain nullable column, then set any default and fill `{step.table}` in batches"
    return f"add a column of the new type to `{step.table}`, copy `{step.name}` into it in batches, and switch over"
