"""Whether the rows that a new unique key meets can hold duplicates."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.migrations.migration import Migration
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import (
    column_story,
    is_filled_by_script,
    is_new_table,
    may_hold_rows,
    names,
    rows_were_prepared,
    steps_until,
    unreleased_steps,
)
from bughunt.facts.migrations.habits import is_young
from bughunt.facts.migrations.history import paths_before
from bughunt.facts.schema.folding import folded
from bughunt.facts.schema.lookup import soft_delete_column
from bughunt.facts.schema.migrated import table_before
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.ddl_steps import KeySpec, MigrationStep

_PLAIN_COPY = Pattern(r"""(?s)\s*insert\s+into\b[^;]*?\bselect\s++(?!distinct)[^;]*?\bfrom\s+["`]?(\w+)["`]?\s*""")
_CONSTANT = Pattern(r"""(['"]).*\1|[\d.]+|true|false""")
_RANDOM = Pattern(r"uuid|random|token")
_RECENT = 8


class DuplicateRisk(NamedTuple):
    table: str
    rows: str
    """Which rows, as the subject of a sentence."""
    related: list[tuple[Node, str]]
    """The evidence that such rows are normal; empty when they are merely allowed."""
    is_certain: bool = False
    """Whether the duplicates follow from the schema alone, whatever the application has kept out."""


def duplicate_risk(migration: Migration, step: MigrationStep, key: KeySpec) -> DuplicateRisk | None:
    columns = {name.lower() for name in key.columns}
    if not columns or "id" in columns:
        return None
    if is_new_table(migration, step):
        return _in_copied_rows(migration, step, columns)
    if not may_hold_rows(migration, step):
        return None
    history = steps_until(migration, step)
    words = " ".join([*columns, key.condition])
    added = [
        each for each in unreleased_steps(migration, step) if each.kind == "add_column" and names(words, each.name)
    ]
    if not all(_has_one_value(each) and not names(key.condition, each.name) for each in added):
        return None
    if added and "[" in key.condition:
        return None  # A computed key of the condition may be the new column.
    if rows_were_prepared(
        migration, step, [each.name for each in history if each.column and names(words, each.name)] or columns
    ):
        return None
    if {each.name.lower() for each in added} == columns and not key.condition:
        related = [(added[0].node, "every row gets this default")]
        return DuplicateRisk(step.table, f"any two rows of `{step.table}`", related, is_certain=True)
    return _by_history(migration, step, key, history)


def _has_one_value(added: MigrationStep) -> bool:
    """Django calls a field's default once, even `uuid4`, and gives the result to every existing row."""
    return bool(added.column and (added.column.fills_rows or _CONSTANT.fullmatch(added.column.default or "")))


def _by_history(
    migration: Migration, step: MigrationStep, key: KeySpec, history: list[MigrationStep]
) -> DuplicateRisk | None:
    columns = {name.lower() for name in key.columns}
    # Keys that this very migration drops have held until now.
    released = folded(
        each for each in history if each.node.module is not migration.module or not each.kind.startswith("drop")
    )
    old = [each for each in released.indexes if each.is_unique] if released else []
    conditions = {each.node: each.key.condition for each in history if each.key}
    for index in old:
        own = {name.lower() for name in index.columns}
        if own - {""} <= columns and (
            not index.is_partial or names(key.condition, _first_word(conditions[index.node]))
        ):
            return None
    wrapped = " ".join(columns)
    if any(not index.is_partial and all(name and names(wrapped, name) for name in index.columns) for index in old):
        # As `lower(email)` over a unique `email`. An application that compares them so has kept them apart.
        return DuplicateRisk(step.table, f"two rows of `{step.table}`", []) if is_young(migration) else None
    if any(_is_never_repeated(migration, column_story(history, name)) for name in columns):
        return None
    is_known = any(each.kind == "create_table" for each in history)
    if not (released and released.is_complete) if "restated" in step.traits else not (is_known or is_young(migration)):
        return None
    deletes = " ".join(each.sql for each in history if each.kind == "delete")
    rows = f"two rows of `{step.table}`"
    mark = soft_delete_column(released) if released and not key.condition else None
    for index in old:
        extra = {name.lower() for name in index.columns} - columns
        if index.is_partial and not extra and len(index.columns) == len(columns):
            exempted_by = _first_word(conditions[index.node])
            is_cleared = names(deletes, exempted_by)
            is_certain = bool(mark and mark.name.lower() == exempted_by.lower())
            note = f"unique only where {conditions[index.node]}"
        elif len(index.columns) - len(extra) == len(columns):
            is_cleared = any(names(deletes, name) for name in extra if name)
            is_certain = False
            note = f"the key has been ({', '.join(index.columns)})"
        else:
            continue
        return None if is_cleared else DuplicateRisk(step.table, rows, [(index.node, note)], is_certain)
    if (
        mark
        and mark.node.module is not migration.module
        and mark.name.lower() not in columns
        and not names(deletes, mark.name)
    ):
        rows = f"a soft-deleted and a live row of `{step.table}`"
        related = [(mark.node, "deleted rows stay in the table")]
        dropped = (each.target for each in migration.database_steps if each.kind == "drop_column")
        return DuplicateRisk(step.table, rows, related, is_certain=f"{step.table}.{mark.name}" in dropped)
    return DuplicateRisk(step.table, rows, [])


def _first_word(condition: str) -> str:
    return "".join(each if each.isalnum() or each == "_" else " " for each in condition + " ?_").split()[0]


def _is_never_repeated(migration: Migration, story: list[MigrationStep]) -> bool:
    """A random or serial column, one that a backfill has given values, or one too new to have many."""
    column = story[0].column if story and story[0].kind == "add_column" else None
    if column is None:
        return False
    added, is_inline = story[0], "inline" in story[0].traits
    is_recent = not is_young(migration) and added.node.module.path in paths_before(migration)[-_RECENT:]
    if is_recent and not is_inline and column.default is None and not column.fills_rows:
        return True
    default = added.node.text.partition("default")[2] if column.fills_rows and is_inline else column.default
    if column.is_generated or _RANDOM.search(default or ""):
        return True
    is_updated = any(each.kind == "update" and names(each.sql, column.name) for each in story)
    return is_updated or (not is_inline and is_filled_by_script(migration, added.node.module.path, column.name))


def _in_copied_rows(migration: Migration, step: MigrationStep, columns: set[str]) -> DuplicateRisk | None:
    """A table is rebuilt with a narrower key than the one that its rows were written under."""
    inserts = (each for each in migration.database_steps if each.kind == "insert" and each.table == step.table)
    for insert in inserts:
        copy = _PLAIN_COPY.fullmatch(insert.sql)
        source = table_before(migration.repo, copy[1], migration.path) if copy else None
        keys = [each for each in source.indexes if each.is_unique] if source else []
        if source and not any(set(each.columns) <= columns for each in keys):
            for wider in (each for each in keys if columns < set(each.columns)):
                note = f"the key of the copied rows is ({', '.join(wider.columns)})"
                return DuplicateRisk(source.name, f"two rows of `{source.name}`", [(wider.node, note)], is_certain=True)
    return None
