"""What a step meets when it runs: the table as it then stands, and the rows that it may hold."""

from __future__ import annotations

import re
from collections.abc import Iterable

from bughunt.concepts.migrations.folders import day_of, days_between
from bughunt.concepts.migrations.migration import Migration, migration_at
from bughunt.concepts.tables.table import Table
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.habits import is_young
from bughunt.facts.migrations.history import lowered_texts, paths_before, steps_before, steps_of
from bughunt.facts.schema.folding import folded
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax.sql.ddl_steps import MigrationStep
from bughunt.syntax.sql.outline import HOLE, without_noise

_FILTERED = Pattern(r"\b(where|using|limit)\b")
_LATEST = 3
_ONE_DAY = 50
_FRESH_DAYS = 21
_FRESH_FILES = 8
_SETTLED_DAYS = 60
_SETTLED_FILES = 8


def steps_until(migration: Migration, step: MigrationStep, table: str = "") -> list[MigrationStep]:
    """The steps on a table, by default the step's own, from its first migration up to this step."""
    name, own = _traced(migration.before_on(step, table or step.table), table or step.table)
    if any(each.kind == "create_table" and "guarded" not in each.traits for each in own):
        return own
    return [each for each in steps_before(migration, name) if "state_only" not in each.traits] + own


def table_at(migration: Migration, step: MigrationStep, table: str = "") -> Table | None:
    return folded(steps_until(migration, step, table))


def _traced(steps: list[MigrationStep], table: str) -> tuple[str, list[MigrationStep]]:
    """The table's name before these steps, and those of them that concern it."""
    name, own = table.lower(), []
    for step in reversed(steps):
        name = step.table.lower() if step.kind == "rename_table" and step.new_name.lower() == name else name
        if step.table.lower() == name or (step.kind in ("drop_key", "rename_key") and not step.table):
            own.append(step)
    return name, own[::-1]


def unreleased_steps(migration: Migration, step: MigrationStep) -> list[MigrationStep]:
    """The earlier steps on the step's table that ship with it: its own migration's, and the rest of the change's."""
    return _traced([*_shipped_before(migration.repo, migration), *migration.before_on(step, step.table)], step.table)[1]


@memoised
def _shipped_before(repo: Repo, migration: Migration) -> list[MigrationStep]:
    """With no change to go by, the migrations of one day in a long history are taken to have shipped together."""
    if repo.change:
        return steps_of(repo, [path for path in paths_before(migration) if is_new_file(repo, path)])
    day = "" if is_young(migration) else day_of(migration.path)
    return steps_of(repo, [path for path in paths_before(migration)[-_ONE_DAY:] if f"/{day}" in path] if day else [])


def is_new_file(repo: Repo, path: str) -> bool:
    return repo.change is not None and repo.change.old_path(path) is None


def is_new_table(migration: Migration, step: MigrationStep) -> bool:
    """Whether the application cannot yet have used the step's table."""
    if not step.table or migration.runner.finds("baseline", migration.text):
        return True
    if not migration.has_ordered_steps and step.table in migration.created_tables:
        return True
    return any(each.kind in ("create_table", "create_view") for each in unreleased_steps(migration, step))


def is_fresh_table(migration: Migration, step: MigrationStep) -> bool:
    """Whether a long history has only just made the table: its feature is then often not yet in use."""
    earlier = [] if is_young(migration) else steps_before(migration, step.table)
    made = next((each.node.module.path for each in earlier if each.kind == "create_table"), None)
    days = days_between(made, migration.path) if made else None
    return made in paths_before(migration)[-_LATEST if days is None else -_FRESH_FILES :] and (days or 0) <= _FRESH_DAYS


def is_settled_table(migration: Migration, step: MigrationStep) -> bool:
    """Whether it was made long enough ago that its feature is surely in use."""
    made = [each.node.module.path for each in steps_before(migration, step.table) if each.kind == "create_table"]
    if not made:
        return True
    days = days_between(made[-1], migration.path)
    return made[-1] not in paths_before(migration)[-_SETTLED_FILES:] and (days is None or days >= _SETTLED_DAYS)


def may_hold_rows(migration: Migration, step: MigrationStep) -> bool:
    for earlier in reversed(unreleased_steps(migration, step)):
        if earlier.kind == "insert":
            return True
        if earlier.kind == "delete" and not _FILTERED.search(earlier.sql):
            return False
    return not is_new_table(migration, step)


def column_story(steps: Iterable[MigrationStep], column: str) -> list[MigrationStep]:
    """Of a table's steps, those since the column was added that define it or that write rows, through its renames."""
    name, story = column.lower(), []
    for step in reversed(list(steps)):
        if step.kind == "rename_column" and step.new_name.lower() == name:
            name = step.name.lower()
        is_own = step.name.lower() == name and not step.kind.endswith("_key")
        if is_own or step.changes_rows or step.kind == "unread" or (step.key and names(step.key.condition, name)):
            story.append(step)
        if is_own and step.kind == "add_column":
            break
    return story[::-1]


def rows_were_prepared(migration: Migration, step: MigrationStep, columns: Iterable[str]) -> bool:
    """Whether this migration, or one just before it, changes rows in a way that may concern these columns."""
    repo, wanted = migration.repo, [name.lower().removesuffix("_id") for name in columns]

    def prepares(earlier: MigrationStep) -> bool:
        if earlier.kind in ("script", "unread"):
            return earlier.table in ("", step.table)
        is_clean_up = earlier.changes_rows and names(earlier.sql or earlier.table, step.table)
        return is_clean_up and (not earlier.sql or any(may_rewrite(earlier, name) for name in wanted))

    if any(map(prepares, migration.before(step))):
        return True
    texts, latest = lowered_texts(repo, migration.home), paths_before(migration)[-_LATEST:]
    near = [path for path in latest if path == latest[-1] or any(name in path + texts[path] for name in wanted)]
    return any(map(prepares, steps_of(repo, near)))


def may_rewrite(step: MigrationStep, column: str) -> bool:
    """Whether a SQL step may change which values the column holds. An update that only reads it does not."""
    text, column = step.sql.lower(), column.lower()
    if column not in text or step.kind != "update" or "delete" in text or HOLE in text:
        return column in text
    assigned = rf"""(?:\bset\b|[,(])\s*(?:["`\w]+\.)?["`\[]?{re.escape(column)}(?:_id)?["`\]]?\s*(?:[,)][\w\s,")]*)?="""
    return bool(re.search(assigned, without_noise(text)))


def is_filled_by_script(migration: Migration, since: str, column: str) -> bool:
    """Whether code that names the column runs between the migration at `since` and this one."""
    repo, earlier, word = migration.repo, paths_before(migration), column.lower().removesuffix("_id")
    texts = lowered_texts(repo, migration.home) if earlier else {}
    between = earlier[earlier.index(since) :] if since in earlier else earlier
    naming = (migration_at(repo, path) for path in between if word in path.lower() or word in texts[path])
    return any(step.kind in ("script", "unread") for each in naming if each for step in each.steps)


def names(text: str, identifier: str) -> bool:
    """Whether the text holds the identifier as a whole word, in any letter case."""
    return identifier.lower() in text.lower() and bool(re.search(rf"(?i)(?<!\w){re.escape(identifier)}(?!\w)", text))
