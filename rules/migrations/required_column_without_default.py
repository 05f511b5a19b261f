from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.migrations import (
    Migration,
    MigrationStep,
    is_settled_table,
    is_young,
    may_hold_rows,
    may_rewrite,
    migrations,
    paths_before,
    recent_migrations,
    table_at,
)
from bughunt.api.schema import dialects_of

_SPREAD = Pattern(r"\*\*|\.\.\.")
_CLIENT_DEFAULT = Pattern(r"\bdefault\s*=\s*(?!None\b)\S")
_RELEASED = 40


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
    if may_hide_default or "guarded" in step.traits:
        return False
    return _expects_rows(migration, step) or _is_in_use(migration, step)


def _expects_rows(migration: Migration, step: MigrationStep) -> bool:
    updates = (each for each in migration.after(step) if each.kind == "update" and each.table == step.table)
    has_client_default = not step.sql and _CLIENT_DEFAULT.search(step.node.text)
    return bool(has_client_default) or any(may_rewrite(each, step.name) for each in updates)


def _is_in_use(migration: Migration, step: MigrationStep) -> bool:
    if len(paths_before(migration)) < _RELEASED or migration.runner.finds("warns_of_rows", migration.text):
        return False
    return is_settled_table(migration, step) and not any(map(_got_by, recent_migrations(migration.repo, migration)))


def _got_by(migration: Migration) -> bool:
    """Whether it did the same to a settled table: the project's databases are then empty, or are thrown away."""
    return any(
        _leaves_nulls(migration, step) and is_settled_table(migration, step) for step in migration.database_steps
    )
