"""Required columns that are added with nothing to give the existing rows."""

from __future__ import annotations

from bughunt.concepts.migrations.migration import Migration
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import is_settled_table, may_hold_rows, may_rewrite, table_at
from bughunt.facts.migrations.habits import is_young, recent_migrations
from bughunt.facts.migrations.history import paths_before
from bughunt.syntax.sql.ddl_steps import MigrationStep

_SPREAD = Pattern(r"\*\*|\.\.\.")
_CLIENT_DEFAULT = Pattern(r"\bdefault\s*=\s*(?!None\b)\S")
_RELEASED = 40


def leaves_nulls(migration: Migration, step: MigrationStep) -> bool:
    column = step.column
    if step.kind != "add_column" or column is None or column.is_nullable is not False or "inline" in step.traits:
        return False
    if column.default is not None or column.is_generated or column.fills_rows or not may_hold_rows(migration, step):
        return False
    is_there = "guarded" in step.traits and (table := table_at(migration, step)) and table.column(step.name)
    return not (is_there or _is_added_again(migration, step))


def _is_added_again(migration: Migration, step: MigrationStep) -> bool:
    """Such a step fails for the column's name, whatever the rows hold."""
    earlier = [each for each in migration.before(step) if each.table == step.table or each.kind == "unread"]
    kinds = [each.kind for each in earlier if each.name == step.name or each.kind in ("unread", "rename_table")]
    return kinds == ["add_column"]


def surely_meets_rows(migration: Migration, step: MigrationStep, dialects: set[str]) -> bool:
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
    return any(leaves_nulls(migration, step) and is_settled_table(migration, step) for step in migration.database_steps)
