"""Writes of a Django data step that leave foreign-key checks waiting on a table which a later step alters.

Django's foreign keys are deferred, so PostgreSQL queues a check for each row that is inserted into a table with one,
and for each that is deleted from a table that one refers to.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.migrations.historical import DataStep, Historical, data_steps
from bughunt.concepts.migrations.migration import Migration
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import is_new_table, steps_until, table_at
from bughunt.facts.migrations.history import paths_before, paths_naming, steps_of
from bughunt.facts.schema.dialect import dialects_of
from bughunt.facts.schema.folding import folded
from bughunt.syntax import ir
from bughunt.syntax.sql.ddl_steps import MigrationStep

_FLUSHES = Pattern(r"set\s+constraints|check_constraints|disable\s+trigger")


class Clash(NamedTuple):
    write: ir.Call
    model: Historical
    verb: str
    blocked: MigrationStep


def pending_trigger_clash(migration: Migration) -> Clash | None:
    for data in data_steps(migration):
        later = [each for each in migration.rest_of_transaction(data.step) if each.changes_structure]
        if (
            not later
            or _FLUSHES.search(migration.text)
            or "postgres" not in dialects_of(migration.repo, migration.path)
        ):
            continue
        for write, model, verb in _writes(data):
            first = next((each for each in later if each.table == model.table and _alters(migration, each)), None)
            if first and not is_new_table(migration, first) and _queues_checks(data, model, verb):
                return Clash(write, model, verb, first)
    return None


def _writes(data: DataStep) -> Iterator[tuple[ir.Call, Historical, str]]:
    for call in data.function.find(ir.Call):
        if call.name == "delete" and (model := data.queryset(call.receiver) or data.row(call.receiver)):
            yield call, model, "deletes"
        elif call.name in data.facts["inserts"] and (model := data.queryset(call.receiver)):
            yield call, model, "inserts"


def _alters(migration: Migration, step: MigrationStep) -> bool:
    """Many an `AlterField` changes nothing in the database."""
    if step.kind == "redefine_column" and step.column:
        table = table_at(migration, step)
        old = table.column(step.name) if table else None
        return old is not None and {old.is_nullable, step.column.is_nullable} == {True, False}
    if step.kind == "add_key" and step.key and "restated" in step.traits:
        table = table_at(migration, step)
        return step.key.kind == "unique" and table is not None and table.is_unique(step.key.columns) is False
    return step.kind in ("add_column", "drop_column", "add_key")


def _queues_checks(data: DataStep, model: Historical, verb: str) -> bool:
    """By a key from an earlier migration that this one leaves alone: Django settles a key's checks as it changes it."""
    migration = data.migration
    changed = {each.target for each in migration.steps if each.kind.endswith("_column")}
    tables = [model.table]
    if verb == "deletes":
        naming = paths_naming(migration.repo, migration.home, f"{model.app}.{model.name}")
        earlier = steps_of(migration.repo, (path for path in paths_before(migration) if path in naming))
        tables = sorted({each.table for each in earlier if each.key and each.key.references == model.table})
    for name in tables:
        table = folded(steps_until(migration, data.step, name))
        for key in table.foreign_keys if table else ():
            is_kept = f"{name}.{key.columns[0]}" not in changed and key.node.module is not migration.module
            if is_kept and (verb == "inserts" or key.target == model.table) and "db_constraint" not in key.node.text:
                return True
    return False
