"""What a change does to the meaning of a migration that the base already had."""

from __future__ import annotations

from collections.abc import Hashable

from bughunt.concepts.migrations.folders import home_of
from bughunt.concepts.migrations.migration import Migration, migration_at
from bughunt.facts.migrations.existing import is_new_file
from bughunt.facts.migrations.history import steps_of
from bughunt.facts.migrations.seeds import seeded_values
from bughunt.syntax.sql.ddl_steps import MigrationStep


def edit_to(migration: Migration) -> tuple[MigrationStep, bool] | None:
    """The first step whose lasting result differs from the base's, and whether it is one that was removed."""
    repo, change = migration.repo, migration.repo.change
    old_path = change.old_path(migration.path) if change and migration.path in change.touched else None
    old = migration_at(repo.before, old_path) if repo.before and old_path else None
    if change is None or old is None or not migration.module.body.statements:
        return None
    if any(step.kind == "unread" for step in (*old.steps, *migration.steps)):
        return None
    before, after = _results(old), _results(migration)
    beside = [path for path in change.touched if path != migration.path and home_of(path) == migration.home]
    moved = {_meaning(step) for step in steps_of(repo, beside)}
    mended = {step.table for step in steps_of(repo, [path for path in beside if is_new_file(repo, path)])}
    edits = [(step, False) for meaning, step in after.items() if meaning not in before and meaning not in moved]
    edits += [(step, True) for meaning, step in before.items() if meaning not in after and meaning not in moved]
    return next((edit for edit in edits if edit[0].table not in mended), None)


def _results(migration: Migration) -> dict[Hashable, MigrationStep]:
    """A step that only clears the way, as `DROP … IF EXISTS` does, leaves nothing of its own."""
    steps = (step for step in migration.database_steps if step.changes_structure or seeded_values(step))
    return {
        _meaning(step): step
        for step in steps
        if not (step.kind.startswith("drop") and "guarded" in step.traits and _is_redone(migration, step))
    }


def _is_redone(migration: Migration, drop: MigrationStep) -> bool:
    later = migration.after(drop)
    return drop.kind == "drop_key" or any(each.target == drop.target for each in later)


def _meaning(step: MigrationStep) -> Hashable:
    if step.kind == "insert":
        return step.table, tuple(sorted(seeded_values(step).items()))
    column, key = step.column, step.key
    # Only SQL's own default is a value: a runner's may be spelled in many ways.
    default = column and column.default and (_bare(column.default) if step.sql else True)
    definition = column and (_bare(column.type), column.is_nullable, default)
    rule = key and (key.kind, key.columns, _bare(key.condition), key.references, key.on_delete)
    return step.kind, step.table, "" if key else step.name, step.new_name, definition, rule


def _bare(text: str) -> str:
    return "".join(character for character in text.lower() if character not in " \n\t\"'()")
