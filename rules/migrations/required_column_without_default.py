from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, is_young, leaves_nulls, migrations, surely_meets_rows
from bughunt.api.schema import dialects_of


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations)
def required_column_without_default(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A NOT NULL column with no default is added to a table that has rows.

    Why it breaks: the existing rows get NULL, so the database refuses the column. An empty development or test
    database does not show it.

    Fires on: such a column on a table from an earlier migration. SQLAlchemy's `default=` does not count: only
    `server_default=` reaches the database. Low after code that may have emptied the table, and where the project
    may run only on MySQL. In a long history it is medium at most, where no field class, spread option or guard can
    save it. Either the migration expects rows, as it fills the column later or gives it the ORM's default; or the table
    is old, no warning was accepted, and the project is dozens of migrations old and has not lately got by so.

    Quiet on: a table created or emptied in the same change; serial, identity and generated columns; Django's
    `default=`, which fills the rows; a column that the migration has already added; and MySQL, which makes up a value.
    """
    steps = [step for step in migration.database_steps if leaves_nulls(migration, step)]
    dialects = dialects_of(repo, migration.path) if steps else set()
    if dialects == {"mysql"}:
        return
    likely = Severity.HIGH if steps and is_young(migration) else Severity.MEDIUM
    for step in {step.table: step for step in reversed(steps)}.values():
        yield Finding(
            step.node,
            bug=f"`{step.target}` is added as NOT NULL with no default",
            trigger=f"migrate a database with any row in `{step.table}`: its `{step.name}` is NULL, so the step fails",
            remedy=f"give `{step.name}` a database default, or add it as nullable, fill it, and then make it NOT NULL",
            subject=step.target,
            related=[(each.node, "so is this") for each in steps if each.table == step.table and each is not step],
            severity=likely if surely_meets_rows(migration, step, dialects) else Severity.LOW,
        )
