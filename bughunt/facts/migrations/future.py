"""What later steps do to a step's table."""

from __future__ import annotations

import re

from bughunt.concepts.migrations.folders import is_sql, parents_in
from bughunt.concepts.migrations.migration import Migration, migration_at
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import names, steps_until
from bughunt.facts.migrations.habits import has_short_history, is_young
from bughunt.facts.migrations.history import lowered_texts, paths_after, paths_before, paths_naming, steps_of
from bughunt.facts.schema.dumps import dumped_steps
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.sql.ddl_steps import MigrationStep

_NEAR_FILES = 30
_LATER_FILES = 3
_ADDS_COLUMN = Pattern(r"\badd[\s_]*column\b")
_MAKERS = ("create_table", "create_view", "add_column")


def steps_after(migration: Migration, step: MigrationStep) -> list[MigrationStep]:
    """The next steps on the table of that name, or that give a table that name."""
    alike = _on_table(migration.repo, migration, step.table)
    own = alike[next((place for place, each in enumerate(alike) if each is step), len(alike)) + 1 :]
    return own + _in_later_files(migration.repo, migration, step.table)


@memoised
def _on_table(repo: Repo, migration: Migration, table: str) -> list[MigrationStep]:
    return [step for step in migration.database_steps if _concerns(step, table)]


@memoised
def _in_later_files(repo: Repo, migration: Migration, table: str) -> list[MigrationStep]:
    near = paths_after(migration)[:_NEAR_FILES]
    later = filter(paths_naming(repo, migration.home, table).__contains__, near) if near else ()
    return [each for each in steps_of(repo, later) if _concerns(each, table) and "state_only" not in each.traits]


def _concerns(step: MigrationStep, table: str) -> bool:
    return step.table == table or (step.kind == "rename_table" and step.new_name == table)


def is_long_applied(repo: Repo, path: str) -> bool:
    """Whether enough migrations follow this one that every live database is past it."""
    migration = migration_at(repo, path)
    return migration is not None and len(paths_after(migration)) >= _LATER_FILES and not is_young(migration)


def is_long_deployed(repo: Repo, path: str) -> bool:
    """Of a migration or a model. One of a long history is in daily use, so it cannot fail every time."""
    return is_long_applied(repo, path) if migration_at(repo, path) else not has_short_history(repo)


def is_restored(migration: Migration, step: MigrationStep) -> bool:
    """Whether what a step drops or renames may come back under its old name."""
    if "view" in step.traits and _creates_view_outside_steps(migration, step.table):
        return True
    if not migration.has_ordered_steps and _is_way_back(migration, step):
        return True
    for later in steps_after(migration, step):
        is_table_back = later.kind in ("create_table", "create_view", "unread") or later.new_name == step.table
        # Django names a link without its `_id`, so a renamed field may or may not have one.
        made = later.name if later.kind == "add_column" else later.new_name
        is_column_back = step.name.removesuffix("_id") == made.removesuffix("_id") != ""
        if is_column_back or (is_table_back and (not step.name or later.kind != "create_table")):
            return True
    return bool(step.name) and _is_added_unread(migration, step)


def _is_added_unread(migration: Migration, drop: MigrationStep) -> bool:
    """Whether a later file names the table and the column, and adds a column whose names it works out as it runs."""
    repo, home = migration.repo, migration.home
    for path in paths_after(migration)[:_NEAR_FILES]:
        is_naming = all(path in paths_naming(repo, home, name) for name in (drop.table, drop.name))
        if is_naming and not is_sql(path) and (later := migration_at(repo, path)):
            added = (each for each in (*later.steps, *later.down_steps) if each.kind == "add_column")
            read = sum(
                all(name and names(later.text.lower(), name.lower()) for name in (each.table, each.name))
                for each in added
            )
            if len(_ADDS_COLUMN.regex.findall(later.text.lower())) > read:
                return True
    return False


def _is_way_back(migration: Migration, drop: MigrationStep) -> bool:
    """Whether another function of the file makes what this one takes away, with nothing to say which of them run."""
    others = (each for each in migration.steps if each.node.function is not drop.node.function)
    return not drop.new_name and any(each.kind in _MAKERS and each.target == drop.target for each in others)


def _creates_view_outside_steps(migration: Migration, name: str) -> bool:
    """Whether the file keeps several definitions as constants: one alone may be just for the way down."""
    creates = Pattern(rf"(?i)\bcreate\s[\w\s]{{0,30}}view\W+{re.escape(name)}\b")
    return sum(bool(creates.search(each.text)) for each in migration.module.find(ir.Assign)) > 1


def is_missing_at(migration: Migration, step: MigrationStep, maker: MigrationStep) -> bool:
    """Whether the table or column that `maker` makes later certainly does not exist when the step runs."""
    repo, word = migration.repo, (maker.name or maker.table).lower().removesuffix("_id")
    is_ordered = maker.node.module is migration.module or (
        migration.is_stamped and all(map(all, parents_in(repo, migration.home).values()))
    )
    if not (is_ordered and migration.has_ordered_steps) or ("guarded" in maker.traits and not is_young(migration)):
        return False
    between = steps_after(migration, step)
    between = between[: next(place for place, each in enumerate(between) if each is maker)]
    gone = ("drop_table", "rename_table", "unread")
    if any(each.kind in gone or (each.kind.endswith("_column") and each.name == maker.name != "") for each in between):
        return False
    history = steps_until(migration, step)
    if maker.kind == "create_table":
        texts = lowered_texts(repo, migration.home)
        is_known = any(each.kind in ("create_table", "rename_table", "unread") for each in history)
        is_known = is_known or any(names(texts[path], word) for path in paths_before(migration))
        return not is_known and (is_young(migration) or not dumped_steps(repo, step.table, migration.path))
    makers = (each for each in history if each.kind in ("add_column", "rename_column"))
    is_made = any(maker.name.lower() in (each.name.lower(), each.new_name.lower()) for each in makers)
    return not is_made and not any(each.kind == "unread" for each in history)
