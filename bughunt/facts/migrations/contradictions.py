"""Steps that the table, as the earlier migrations leave it, cannot take."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.migrations.folders import home_of, is_sql, parents_in
from bughunt.concepts.migrations.migration import Migration
from bughunt.concepts.tables.reading import snake_case
from bughunt.core.naming import column_letters
from bughunt.facts.migrations.existing import names, steps_until
from bughunt.facts.migrations.future import steps_after
from bughunt.facts.migrations.history import paths_after, paths_before, paths_naming
from bughunt.facts.migrations.omissions import schema_scripts
from bughunt.facts.migrations.stamps import is_passed_over
from bughunt.facts.schema.folding import folded
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.ddl_steps import MigrationStep

_NEEDS_COLUMN = frozenset(
    {"drop_column", "rename_column", "redefine_column", "set_not_null", "drop_not_null", "set_default", "set_type"}
)
_UNSURE = ("guarded", "conditional", "state_only", "database_only", "temporary")


class Contradiction(NamedTuple):
    column: str
    is_there: bool
    """Whether the step adds what is there; if not, it needs what is not."""
    cause: MigrationStep | None
    """The earlier step that adds or removes the column."""
    known: list[str]


def _columns_needed_by(step: MigrationStep) -> list[str]:
    if step.kind == "add_key" and step.key:
        return [name for name in step.key.columns if name.isidentifier()]
    return [step.name] if step.kind in _NEEDS_COLUMN else []


def contradiction_in(migration: Migration, step: MigrationStep) -> Contradiction | None:
    if not (step.table and step.traits.isdisjoint(_UNSURE) and migration.has_ordered_steps and migration.is_stamped):
        return None
    if step.kind == "add_column" and "inline" not in step.traits:
        return _repeated(migration, step)
    is_own_key = "inline" in step.traits and step.key and len(step.key.columns) == 1
    missing = (_missing(migration, step, name) for name in (() if is_own_key else _columns_needed_by(step)))
    return next(filter(None, missing), None)


def is_needed_by(migration: Migration, later: list[MigrationStep]) -> bool:
    """Whether those steps work on a table or column that only the migration makes, so cannot have run without it."""
    return any(
        _is_first_needed(step, later)
        for step in migration.steps
        if step.kind in ("create_table", "add_column")
        and step.traits.isdisjoint(("inline", *_UNSURE))
        and not any(each.kind.startswith(("drop", "rename")) and each.target == step.target for each in migration.steps)
    )


def _is_first_needed(made: MigrationStep, later: list[MigrationStep]) -> bool:
    for step in later:
        if step.table == made.table and step.changes_structure:
            if step.kind == made.kind and step.target == made.target:
                return False
            if made.kind == "create_table" or made.name in _columns_needed_by(step):
                return step.traits.isdisjoint(_UNSURE)
    return False


def _is_about(step: MigrationStep, column: str) -> bool:
    return step.kind.endswith("_column") and column_letters(column) in (
        column_letters(step.name),
        column_letters(step.new_name),
    )


def _whole_history(migration: Migration, step: MigrationStep) -> list[MigrationStep]:
    """The steps on the table until this one; none unless all were read, and they run in one known order."""
    graph = parents_in(migration.repo, migration.home)
    history = [each for each in steps_until(migration, step) if not graph or each.node.module.path in graph]
    is_ordered = not graph or (migration.path in graph and all(map(all, graph.values())))
    paths = {migration.path, *(each.node.module.path for each in history)}
    is_ordered = is_ordered and not any(is_passed_over(migration.repo, path) for path in paths)
    is_read = not any(each.kind == "unread" for each in (*history, *migration.before_on(step, step.table)))
    # Two that are created under one name are in different schemas, or are alternatives.
    is_one = sum((each.kind == "create_table") - (each.kind == "drop_table") for each in history) == 1
    return history if is_ordered and is_read and is_one else []


def _repeated(migration: Migration, step: MigrationStep) -> Contradiction | None:
    repo, word = migration.repo, step.name.removesuffix("_id")
    naming = paths_naming(repo, migration.home, step.name) | paths_naming(repo, migration.home, word)
    earlier = [path for path in paths_before(migration) if path in naming]
    is_own = any(_is_about(each, step.name) for each in migration.before_on(step, step.table))
    history = _whole_history(migration, step) if earlier or is_own else []
    table = folded(history)
    added = next((each for each in reversed(history) if _is_about(each, step.name)), None)
    if table is None or step.name not in table.columns or added is None or added.kind != "add_column":
        return None
    since = (path for path in earlier[::-1] if path in paths_naming(repo, migration.home, step.table))
    if added.node.module is migration.module:
        is_last_word = is_sql(migration.path)  # Code may run one step on several tables or databases.
    else:
        is_last_word = next(since, None) == added.node.module.path
    is_cleared = any(
        each.kind == "script" or names(each.sql, step.name)
        for each in migration.before(step)
        if each.kind in ("script", "other")
    )
    is_sure = is_last_word and not is_cleared and added.traits.isdisjoint(_UNSURE)
    return Contradiction(step.name, True, added, []) if is_sure else None


def _missing(migration: Migration, step: MigrationStep, column: str) -> Contradiction | None:
    before = migration.before_on(step, step.table)
    own = [each for each in before if each.table == step.table and _is_about(each, column)]
    if own and own[-1].kind == "add_column":
        return None  # The usual key on a new column needs no history.
    history = _whole_history(migration, step)
    table = folded(history)
    if (
        table is None
        or not table.is_complete
        or table.is_open
        or column_letters(column) in map(column_letters, table.columns)
    ):
        return None
    story = [each for each in history if _is_about(each, column)]
    later = (each for each in steps_after(migration, step) if each.kind == "add_column")
    if not story and any(each.name == column for each in later):
        return None  # The steps are out of order, which is a fault of its own.
    if not all(each.traits.isdisjoint(_UNSURE) for each in story):
        return None
    table_names = sorted({step.table, *(each.table for each in history if each.kind == "rename_table")})
    if any(_is_named_unread(migration, step._replace(table=name), column, story) for name in table_names):
        return None
    return Contradiction(column, False, story[-1] if story else None, sorted(table.columns))


def _is_named_unread(migration: Migration, step: MigrationStep, column: str, story: list[MigrationStep]) -> bool:
    """Whether a script names the table and the column, since its last known step, in a way that we may have missed."""
    repo, last = migration.repo, story[-1].node if story else None
    if any(column.removesuffix("_id") in text for text in _code_between(last, step.node)):
        return True
    order = [*paths_before(migration), migration.path]
    settled = order[: order.index(last.module.path)] if last and last.module.path in order else []
    read = {*settled, *(each.node.module.path for each in story), migration.path, *paths_after(migration)}
    on_table = paths_naming(repo, migration.home, step.table)
    return any(
        path in on_table if home_of(path) == migration.home else names(repo.text(path), step.table)
        for path in set(schema_scripts(repo, {column, snake_case(column)})) - read
    )


def _code_between(earlier: Node | None, later: Node) -> list[str]:
    """Of their own two files. Every statement of a SQL file is a step, so it hides nothing."""
    spans = [(later.module, earlier.end if earlier and earlier.module is later.module else 0, later.start)]
    if earlier and earlier.module is not later.module:
        spans.append((earlier.module, earlier.end, earlier.scope.end))
    return [each.source[start:end].decode(errors="replace") for each, start, end in spans if not is_sql(each.path)]
