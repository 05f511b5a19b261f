from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import PlacedStep, database_steps, is_fresh_table, may_hold_rows, table_at
from bughunt.api.schema import dialect_of


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=database_steps)
def required_column_without_default(placed: PlacedStep, repo: Repo) -> Iterator[Finding]:
    """A NOT NULL column with no default is added to a table that has rows.

    Why it breaks: the existing rows get NULL, so the database refuses the column. An empty development or test
    database does not show it.

    Fires on: such a column on a table from an earlier migration. SQLAlchemy's `default=` does not count: only
    `server_default=` reaches the database. Low when, in a long history, the migration just before made the table.

    Quiet on: a table created or emptied in the same change; serial, identity and generated columns; Django's
    `default=`, which fills the rows; and MySQL, which makes up a value.
    """
    migration, step = placed
    column = step.column
    if step.kind != "add_column" or column is None or column.is_nullable is not False or "inline" in step.traits:
        return
    if column.default is not None or column.is_generated or column.fills_rows or not may_hold_rows(migration, step):
        return
    if dialect_of(repo, migration.path) == "mysql":
        return
    if "guarded" in step.traits and (table := table_at(migration, step)) and table.column(step.name):
        return  # It is there already.
    yield Finding(
        step.node,
        bug=f"`{step.target}` is added as NOT NULL with no default",
        trigger=f"migrate a database with any row in `{step.table}`: its `{step.name}` is NULL, so the step fails",
        remedy=f"give `{step.name}` a database default, or add it as nullable, fill it, and then make it NOT NULL",
        subject=step.target,
        severity=Severity.LOW if is_fresh_table(migration, step) else None,
    )
