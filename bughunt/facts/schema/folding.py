"""Plays one table's migration steps, to learn what they leave behind."""

from __future__ import annotations

from collections.abc import Iterable

from bughunt.concepts.tables.table import Column, ForeignKey, Index, Table
from bughunt.syntax.sql.ddl_steps import ColumnSpec, KeySpec, MigrationStep

_LONGEST_NAME = 63
_SUFFIXES = {"primary key": "pkey", "unique": "key", "foreign key": "fkey"}


def folded(steps: Iterable[MigrationStep]) -> Table | None:
    """None if the table is dropped. One whose creation is not among the steps is incomplete."""
    table, is_created, is_repeated = None, False, False
    for step in steps:
        if "state_only" in step.traits or (is_repeated and "inline" in step.traits):
            continue
        is_repeated = (
            step.kind == "create_table" and is_created and not step.traits.isdisjoint(("guarded", "conditional"))
        )
        if step.kind in ("create_table", "create_view"):
            if not is_repeated:
                is_out_of_order = table is not None and not is_created
                table, is_created = Table(step.table, step.node), True
                table.is_complete = step.kind == "create_table" and not is_out_of_order
        elif step.kind == "drop_table" and "conditional" not in step.traits:
            table, is_created = None, False
        elif table:
            _apply(table, step)
        elif step.kind in ("add_column", "add_key"):
            table = Table(step.table, step.node)
            table.is_complete = False
            _apply(table, step)
    return table


def _apply(table: Table, step: MigrationStep) -> None:
    column = table.column(step.name)
    match step.kind:
        case "unread" | "drop_table":
            table.is_complete = False
        case "rename_table":
            table.name = step.new_name
        case "add_column" | "redefine_column" if step.column:
            if column is None or "guarded" not in step.traits:
                table.add(_column(step, step.column, column))
        case "add_key" if step.key:
            _add_key(table, step, step.key)
        case "drop_key":
            _drop_key(table, step)
        case "rename_key":
            table.indexes = [
                each._replace(name=step.new_name) if each.name == step.name else each for each in table.indexes
            ]
            table.foreign_keys = [
                each._replace(name=step.new_name) if each.name == step.name else each for each in table.foreign_keys
            ]
        case "rename_column" if column is None:
            table.is_complete = False  # Some step that made it was not read.
        case _ if column:
            _change_column(table, column, step)


def _column(step: MigrationStep, spec: ColumnSpec, old: Column | None) -> Column:
    name, has_default = old.name if old else step.name, spec.default is not None or spec.is_generated
    return Column(name, name, spec.type or (old.type if old else ""), spec.is_nullable, has_default, step.node)


def _change_column(table: Table, column: Column, step: MigrationStep) -> None:
    name = column.name
    match step.kind:
        case "drop_column":
            del table.columns[name]
            table.indexes = [each for each in table.indexes if name not in each.columns]
            table.foreign_keys = [each for each in table.foreign_keys if name not in each.columns]
            table.is_open |= "conditional" in step.traits
        case "rename_column":
            del table.columns[name]
            table.add(column._replace(name=step.new_name, attribute=step.new_name))
            table.indexes = [
                each._replace(columns=renamed(each.columns, name, step.new_name)) for each in table.indexes
            ]
            table.foreign_keys = [
                each._replace(columns=renamed(each.columns, name, step.new_name)) for each in table.foreign_keys
            ]
        case "set_not_null":
            table.add(column._replace(is_nullable=False))
        case "drop_not_null":
            table.add(column._replace(is_nullable=True, node=step.node))
        case "set_default" if step.column:
            table.add(column._replace(has_default=step.column.default is not None))
        case "set_type" if step.column:
            table.add(column._replace(type=step.column.type))


def renamed(columns: tuple[str, ...], old: str, new: str) -> tuple[str, ...]:
    return tuple(new if each == old else each for each in columns)


def _columns_of(table: Table, key: KeySpec) -> tuple[str, ...]:
    return table.sql_names("" if each.startswith("(") else each for each in key.columns)


def _add_key(table: Table, step: MigrationStep, key: KeySpec) -> None:
    if key.kind in ("check", "exclude"):
        return
    columns = _columns_of(table, key)
    if taken := next((each for each in table.indexes if each.name == key.using_index != ""), None):
        table.indexes.remove(taken)
        columns = taken.columns
    name = step.name or _default_name(table, step, key, columns)
    if "guarded" in step.traits and step.name and any(each.name == name for each in table.indexes):
        return
    if key.kind == "foreign key":
        table.foreign_keys = [each for each in table.foreign_keys if each.name != name]
        table.foreign_keys.append(ForeignKey(name, columns, key.references, key.referenced, step.node, key.on_delete))
        return
    is_primary = key.kind == "primary key"
    table.indexes = [each for each in table.indexes if not (is_primary and each.is_primary)]
    table.indexes.append(Index(name, columns, step.node, key.kind != "index", is_primary, bool(key.condition)))
    for column in map(table.column, columns if is_primary else ()):
        if column:
            table.add(column._replace(is_nullable=False))


def _default_name(table: Table, step: MigrationStep, key: KeySpec, columns: tuple[str, ...]) -> str:
    """The name that PostgreSQL gives a key, by which a later migration drops it."""
    suffix = "idx" if "index" in step.traits else _SUFFIXES.get(key.kind, "idx")
    first, second = table.name, "" if key.kind == "primary key" else "_".join(each or "expr" for each in columns)
    while len("_".join(filter(None, (first, second, suffix)))) > _LONGEST_NAME:
        first, second = (first[:-1], second) if len(first) > len(second) else (first, second[:-1])
    return "_".join(filter(None, (first, second, suffix)))


def _drop_key(table: Table, step: MigrationStep) -> None:
    names = {each.name for each in table.indexes} | {each.name for each in table.foreign_keys}
    if step.name in names:
        table.indexes = [each for each in table.indexes if each.name != step.name]
        table.foreign_keys = [each for each in table.foreign_keys if each.name != step.name]
    elif key := step.key:
        columns = _columns_of(table, key)
        if key.kind == "foreign key":
            table.foreign_keys = [each for each in table.foreign_keys if each.columns != columns]
        elif key.kind == "primary key":
            table.indexes = [each for each in table.indexes if not each.is_primary]
        else:
            table.indexes = [each for each in table.indexes if each.is_primary or each.columns != columns]
