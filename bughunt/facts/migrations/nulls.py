"""Whether a column can still hold NULLs when a step runs."""

from __future__ import annotations

from bughunt.concepts.migrations.migration import Migration
from bughunt.facts.migrations.existing import (
    column_story,
    is_filled_by_script,
    may_rewrite,
    names,
    rows_were_prepared,
    steps_until,
)
from bughunt.syntax.sql.ddl_steps import MigrationStep


def null_source(migration: Migration, step: MigrationStep, column: str) -> MigrationStep | None:
    """The step since which a column of the step's table may hold NULLs that nothing has dealt with.

    With no history, a `set_not_null` is its own evidence.
    """
    story = column_story(steps_until(migration, step), column)
    known_as = {column, *(each.name for each in story if each.kind == "rename_column")}
    source = step if step.kind == "set_not_null" else None
    for each in story:
        spec = each.column if each.kind in ("add_column", "redefine_column") else None
        if spec and each.kind == "add_column":
            is_filled = spec.default is not None or spec.fills_rows or spec.is_generated
            source = each if spec.is_nullable and not is_filled else None
        elif each.kind == "drop_not_null" or (spec and spec.is_nullable):
            source = source if source and source is not step else each
        elif spec or each.key or each.kind in ("set_not_null", "unread") or _touches_rows(each, known_as):
            source = None
    if source is None or (step.kind != "update" and rows_were_prepared(migration, step, known_as)):
        return None
    since = source.node.module.path
    return None if any(is_filled_by_script(migration, since, name) for name in known_as) else source


def _touches_rows(step: MigrationStep, columns: set[str]) -> bool:
    is_about = not step.sql or any(names(step.sql, name) and may_rewrite(step, name) for name in columns)
    return step.kind in ("update", "delete") and is_about
