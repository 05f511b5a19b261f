"""Whether a column can still hold NULLs when a step runs."""

from __future__ import annotations

from bughunt.concepts.migrations.folders import home_of
from bughunt.concepts.migrations.migration import Migration
from bughunt.concepts.scripts import is_one_off
from bughunt.core.naming import words
from bughunt.facts.migrations.existing import (
    column_story,
    is_filled_by_script,
    is_fresh_table,
    may_rewrite,
    names,
    rows_were_prepared,
    steps_until,
    unreleased_steps,
)
from bughunt.facts.migrations.mentions import files_mentioning
from bughunt.syntax import ir
from bughunt.syntax.sql.ddl_steps import MigrationStep


def null_source(migration: Migration, step: MigrationStep, column: str) -> MigrationStep | None:
    """The step since which a column of the step's table may hold NULLs that nothing has dealt with.

    With no history, a `set_not_null` is its own evidence, as is a down step that makes the column nullable again.
    """
    story = column_story(steps_until(migration, step), column)
    known_as = {column, *(each.name for each in story if each.kind == "rename_column")}
    undone = (each.column for each in migration.down_steps if each.target == step.target and not story)
    source = step if step.kind == "set_not_null" or any(each and each.is_nullable for each in undone) else None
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


def is_left_unfilled(migration: Migration, step: MigrationStep, added: MigrationStep) -> bool:
    """Whether rows from before a column was added still have NULL in it, as nothing outside the migrations sets it."""
    if migration.module.find(ir.If, deep=True) or is_fresh_table(migration, step):
        return False  # It may examine the rows itself, or there may be none.
    if any(each is added for each in unreleased_steps(migration, step)):
        return True
    naming = files_mentioning(migration.repo, step.name, step.name.removesuffix("_id"))
    scripts = (migration.repo.text(path) for path in naming if is_one_off(path) and home_of(path) != migration.home)
    owner = words(step.table)[-1:]
    return not any(word.removesuffix("s") in text.lower() for text in scripts for word in owner)


def _touches_rows(step: MigrationStep, columns: set[str]) -> bool:
    is_about = not step.sql or any(names(step.sql, name) and may_rewrite(step, name) for name in columns)
    return step.kind in ("update", "delete") and is_about
