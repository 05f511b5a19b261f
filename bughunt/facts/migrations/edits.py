"""What a change does to the meaning of a migration that the base already had."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from bughunt.concepts.migrations.folders import day_of, home_of
from bughunt.concepts.migrations.migration import Migration, migration_at
from bughunt.facts.migrations.existing import is_new_file
from bughunt.facts.migrations.habits import is_young
from bughunt.facts.migrations.history import paths_after, steps_of
from bughunt.facts.migrations.seeds import seeded_values
from bughunt.syntax.sql.ddl_steps import MigrationStep

_SETTLED = 5
_WHOLESALE = 8


class Edit(NamedTuple):
    step: MigrationStep
    is_removed: bool
    is_addition: bool = False
    """A table or column that the merged migration did not make at all."""


def edits_to(migration: Migration) -> list[Edit]:
    """The steps whose lasting result differs from the base's; additions come first."""
    repo, change = migration.repo, migration.repo.change
    old_path = change.old_path(migration.path) if change and migration.path in change.touched else None
    old = migration_at(repo.before, old_path) if repo.before and old_path else None
    if change is None or old is None or not migration.module.body.statements:
        return []
    if any(step.kind == "unread" for step in (*old.steps, *migration.steps)):
        return []
    beside = _beside(migration, change.touched)
    moved = set(map(_meaning, steps_of(repo, beside)))
    before, after = (moved.union(map(_meaning, each.database_steps)) for each in (old, migration))
    mended = {step.table for step in steps_of(repo, [path for path in beside if is_new_file(repo, path)])}
    made = {step.target for step in old.database_steps}
    edits = [
        Edit(step, False, step.kind in ("create_table", "add_column") and step.target not in made)
        for step in _results(migration)
        if _meaning(step) not in before
    ]
    # A drop is taken out when it fails, on databases that never had what it drops.
    edits += [Edit(step, True) for step in _results(old) if _meaning(step) not in after and step.kind != "drop_key"]
    unknown = mended | _respelled_tables(old, migration)
    return sorted((edit for edit in edits if edit.step.table not in unknown), key=lambda edit: not edit.is_addition)


def _respelled_tables(old: Migration, new: Migration) -> set[str]:
    """Those whose steps went from the runner's operations to SQL, or back: the two spell one meaning differently."""
    was, now = ({(step.table, bool(step.sql)) for step in _results(each)} for each in (old, new))
    return {table for table, is_sql in was - now if (table, not is_sql) in now - was}


def is_likely_applied(migration: Migration, edits: list[Edit]) -> bool:
    """Whether the project has moved on since, or is too new to show. A history rewritten wholesale has not shipped."""
    repo, change = migration.repo, migration.repo.change
    others = (migration_at(repo, path) for path in _beside(migration, change.touched)) if change else ()
    is_rewritten = change and (_beside(migration, change.removed) or any(edits_to(each) for each in others if each))
    if is_rewritten or len(edits) >= _WHOLESALE:
        return False
    later_days = {day_of(path) or path for path in paths_after(migration)} - {day_of(migration.path)}
    return len(later_days) >= _SETTLED or is_young(migration)


def _beside(migration: Migration, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path != migration.path and home_of(path) == migration.home]


def _results(migration: Migration) -> list[MigrationStep]:
    """A step that only clears the way, as `DROP … IF EXISTS` does, leaves nothing of its own."""
    steps = (step for step in migration.database_steps if step.changes_structure or seeded_values(step))
    return [
        step
        for step in steps
        if not (step.kind.startswith("drop") and "guarded" in step.traits and _is_redone(migration, step))
    ]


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
