from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, MigrationStep, migrations, worst_lock


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations, is_unproven=True)
def blocking_index_build(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """An index is built on a live table without CONCURRENTLY.

    Why it breaks: PostgreSQL blocks every write to the table until the build ends, which takes as long as the table
    is large.

    Fires on: a plain index or unique constraint on a table from an earlier migration. Medium where the project usually
    builds concurrently and has avoided locks on that table before, or has no history yet; a small project needs less
    of a habit. Low where it only sometimes does.

    Quiet on: a table from the same change, SQLite and MySQL, and projects that build their indexes this way as a rule.
    """
    steps = (step for step in migration.database_steps if _builds(migration, step) and "concurrent" not in step.traits)
    if worst := worst_lock(migration, steps, _builds):
        step, risk = worst
        how = "`CREATE INDEX CONCURRENTLY`" if step.sql else migration.runner.fact("concurrently")
        where = migration.runner.fact("opting_out") or "give it a migration of its own"
        yield Finding(
            step.node,
            bug=f"the index on `{step.target}` is built without CONCURRENTLY",
            trigger=f"deploy while `{step.table}` is large and in use: every write to it waits for the whole build",
            remedy=f"build it with {how}, outside a transaction: {where}",
            subject=step.target,
            related=risk.related,
            severity=risk.severity,
        )


def _builds(migration: Migration, step: MigrationStep) -> bool:
    key = step.key if step.kind == "add_key" and step.traits.isdisjoint(("inline", "restated")) else None
    return bool(key and key.kind in ("index", "unique", "primary key") and not key.using_index)
