from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.migrations import (
    Migration,
    MigrationStep,
    is_left_unfilled,
    is_young,
    may_hold_rows,
    migrations,
    null_source,
)

_ALWAYS_SET = Pattern(r"(created|updated|modified)_?(at|on)?")


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations, is_unproven=True)
def not_null_without_backfill(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A column becomes NOT NULL, and nothing has filled its NULLs.

    Why it breaks: the database checks every row, and one NULL fails the migration. A default set at the same time
    applies only to later rows.

    Fires on: a nullable column made required with no earlier update, delete, script or check constraint that
    concerns it. In a long history it is medium if the table is older than the column and no script in the repository
    fills it, and otherwise low, as the application may always have set the column. In a new project a column that has
    been there from the table's start is medium, or low if it is a timestamp.

    Quiet on: a backfill in this migration or an earlier one, a column that was added with a default, a table from
    the same change, and Django's `AlterField` with a default, which fills the rows itself.
    """
    reported = set()
    for step in migration.database_steps:
        is_suspect = _requires(step) and step.table not in reported and may_hold_rows(migration, step)
        if is_suspect and (source := null_source(migration, step, step.name)):
            is_added_later = source.kind == "add_column" and "inline" not in source.traits
            row = f"older than `{step.name}`" if is_added_later else f"saved with no `{step.name}`"
            reported.add(step.table)
            yield Finding(
                step.node,
                bug=f"`{step.target}` becomes NOT NULL, and no step fills or removes its NULLs",
                trigger=f"migrate a database with a `{step.table}` row {row}: the migration fails",
                remedy=f"first update or delete the rows of `{step.table}` where `{step.name}` IS NULL",
                subject=step.target,
                related=[] if source is step else [(source.node, "nullable from here")],
                severity=_severity(migration, step, source, is_added_later),
            )


def _severity(migration: Migration, step: MigrationStep, source: MigrationStep, is_added_later: bool) -> Severity:
    if not is_young(migration):
        return Severity.MEDIUM if is_added_later and is_left_unfilled(migration, step, source) else Severity.LOW
    if is_added_later or source is step:
        return Severity.HIGH
    return Severity.LOW if _ALWAYS_SET.fullmatch(step.name) else Severity.MEDIUM


def _requires(step: MigrationStep) -> bool:
    if step.kind == "redefine_column" and step.column:
        return step.column.is_nullable is False and not step.column.fills_rows
    return step.kind == "set_not_null"
