"""What happens when a migration stops halfway and is run again."""

from __future__ import annotations

import re

from bughunt.concepts.migrations.migration import Migration
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.duplicates import duplicate_risk
from bughunt.facts.migrations.existing import is_new_table
from bughunt.facts.migrations.habits import Habit, habit_of, is_guarded, is_young
from bughunt.facts.migrations.seeds import conflicting_key, seeded_values
from bughunt.facts.schema.dialect import dialect_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax.sql.ddl_steps import MigrationStep

_HAS_GUARD_SYNTAX = Pattern(r"(create|drop)_table|(add|drop)_column|drop_key|add_enum_value|drop_type")
_MAKES = ("create_table", "create_view", "create_type", "add_column", "add_key", "add_enum_value")
_REMOVES = ("drop_table", "drop_type", "drop_column", "drop_key", "rename_table", "rename_column", "rename_key")


def rerun_outcome(migration: Migration, step: MigrationStep) -> str:
    """What the step does the second time, to end a sentence; empty if that is harmless."""
    if is_guarded(step) or not step.traits.isdisjoint(("temporary", "restated")) or _is_undone_first(migration, step):
        return ""
    if _is_scratch_table(migration, step.table):
        return ""
    if step.kind in _MAKES and (step.name or not step.key or not step.sql):
        return f"fails because `{step.name or step.target}` already exists"
    if step.kind in _REMOVES and not _is_remade(migration, step):
        return f"fails because `{step.name or step.target}` is gone"
    if step.kind == "insert" and seeded_values(step) and not conflicting_key(migration, step):
        return f"inserts the rows of `{step.table}` again"
    if step.kind == "update" and (again := re.search(r"(?is)\bset\s+\"?(\w+)\"?\s*=\s*\"?\1\"?\s*[-+*/|]", step.sql)):
        return "" if re.search(r"(?i)\bwhere\b", step.sql) else f"changes `{step.table}.{again[1]}` again"
    return ""


def _is_undone_first(migration: Migration, step: MigrationStep) -> bool:
    """The migration clears the way itself, as in `DROP … IF EXISTS` and then `CREATE`."""
    for earlier in migration.before(step):
        if earlier.table == step.table != "" and earlier.kind == ("delete" if step.kind == "insert" else "drop_table"):
            return True
        if step.kind in _MAKES and earlier.kind.startswith("drop") and earlier.name == step.name != "":
            return True
        if step.kind in _REMOVES and earlier.kind in _MAKES and earlier.target == step.target:
            return True
    return False


def _is_scratch_table(migration: Migration, table: str) -> bool:
    """One that the migration makes and then drops or renames, or the one that it rebuilds in that way."""
    ends = (step for step in migration.steps if step.kind in ("drop_table", "rename_table"))
    scratch = (step for step in ends if step.table in migration.created_tables)
    return (
        any(table in (step.table, step.new_name) for step in scratch) if table and migration.created_tables else False
    )


def _is_remade(migration: Migration, step: MigrationStep) -> bool:
    return step.kind == "drop_key" and any(
        each.kind == "add_key" and each.name == step.name for each in migration.after(step)
    )


def stopping_step(migration: Migration, step: MigrationStep) -> MigrationStep | None:
    """A later step whose failure leaves this one applied and the migration unrecorded."""
    commits_ddl = dialect_of(migration.repo, migration.path) == "mysql" and not step.changes_rows
    is_outside = migration.in_transaction(step) is False
    if not is_outside and not (commits_ddl and migration.runner.name):
        return None
    later = [
        each
        for each in migration.after(step)
        if "inline" not in each.traits and each.kind not in ("other", "begin", "commit")
    ]
    risky = next((each for each in later if _depends_on_rows(migration, each)), None)
    if risky or not (is_outside and is_young(migration)):
        return risky
    return next((each for each in later if "conditional" not in each.traits), None)


def _depends_on_rows(migration: Migration, step: MigrationStep) -> bool:
    """Whether existing rows, or the time that they take, can make it fail."""
    if step.changes_rows:
        return migration.opts_out and step.kind != "script"
    if step.key and step.key.kind == "unique" and "concurrent" not in step.traits:
        return duplicate_risk(migration, step, step.key) is not None
    is_risky = "concurrent" in step.traits or step.kind in ("set_not_null", "set_type", "validate_key")
    return is_risky and not is_new_table(migration, step)


def takes_guard(step: MigrationStep) -> bool:
    """Whether SQL has an `IF EXISTS` or `IF NOT EXISTS` for it."""
    return bool(step.sql and (_HAS_GUARD_SYNTAX.fullmatch(step.kind) or "index" in step.traits))


def guard_habit(migration: Migration, step: MigrationStep) -> Habit:
    """How many recent statements of the step's form guard themselves."""
    return _guard_habit(migration.repo, migration, _form(step))


@memoised
def _guard_habit(repo: Repo, migration: Migration, form: tuple[str, bool, bool, bool]) -> Habit:
    return habit_of(
        migration, lambda _, step: _form(step) == form and takes_guard(step), lambda _, step: is_guarded(step)
    )


def _form(step: MigrationStep) -> tuple[str, bool, bool, bool]:
    return step.kind, "index" in step.traits, "inline" in step.traits, "concurrent" in step.traits
