from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.migrations import (
    Migration,
    MigrationStep,
    is_settled_table,
    is_young,
    may_hold_rows,
    migrations,
    recent_migrations,
    table_at,
)
from bughunt.api.schema import dialects_of

_SPREAD = Pattern(r"\*\*|\.\.\.")


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations)
def required_column_without_default(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A NOT NULL column with no default is added to a table that has rows.

    Why it breaks: the existing rows get NULL, so the database refuses the column. An empty development or test
    database does not show it.

    Fires on: such a column on a table from an earlier migration. SQLAlchemy's `default=` does not count: only
    `server_default=` reaches the database. Low after code that may have emptied the table, and where the project
    may run only on MySQL. In a long history it is medium at most: where no field class or spread option can hide a
    default, under no guard or accepted warning, on a table that is months or many migrations old, in a project
    that has not lately got by so.

    Quiet on: a table created or emptied in the same change; serial, identity and generated columns; Django's
    `default=`, which fills the rows; and MySQL, which makes up a value.
    """
    steps = [step for step in migration.database_steps if _leaves_nulls(migration, step)]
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
            severity=likely if _surely_fails(migration, step, dialects) else Severity.LOW,
        )


def _leaves_nulls(migration: Migration, step: MigrationStep) -> bool:
    column = step.column
    if step.kind != "add_column" or column is None or column.is_nullable is not False or "inline" in step.traits:
        return False
    if column.default is not None or column.is_generated or column.fills_rows or not may_hold_rows(migration, step):
        return False
    is_there = "guarded" in step.traits and (table := table_at(migration, step)) and table.column(step.name)
    return not is_there


def _surely_fails(migration: Migration, step: MigrationStep, dialects: set[str]) -> bool:
    scripts = (each for each in migration.before(step) if each.kind == "script")
    if ("mysql" in dialects and "postgres" not in dialects) or any(each.table in ("", step.table) for each in scripts):
        return False
    if is_young(migration):
        return "mysql" not in dialects
    may_hide_default = not step.sql and (migration.runner.name == "django" or _SPREAD.search(step.node.text))
    is_meant = "guarded" in step.traits or migration.runner.finds("warns_of_rows", migration.text)
    if may_hide_default or is_meant or not is_settled_table(migration, step):
        return False
    return not any(_got_by(earlier) for earlier in recent_migrations(migration.repo, migration))


def _got_by(migration: Migration) -> bool:
    """Whether it did the same to a settled table: the project's databases are then empty, or are thrown away."""
    return any(
        _leaves_nulls(migration, step) and is_settled_table(migration, step) for step in migration.database_steps
    )
