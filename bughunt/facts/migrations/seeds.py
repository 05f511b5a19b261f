"""Rows that a migration inserts by value."""

from __future__ import annotations

from bughunt.concepts.migrations.migration import Migration
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import is_new_table, steps_until
from bughunt.facts.migrations.habits import is_young
from bughunt.facts.migrations.mentions import files_mentioning
from bughunt.facts.schema.folding import folded
from bughunt.snapshots.kinds import MIGRATION_PATH
from bughunt.syntax import ir
from bughunt.syntax.sql.ddl_steps import MigrationStep
from bughunt.syntax.sql.ddl_tokens import NotUnderstood, tokenised
from bughunt.syntax.sql.outline import HOLE

_FIXED_VALUE = Pattern(r"(?:'(?:[^']|'')*'|\d+)(?:::\w+)?")


def seeded_values(step: MigrationStep) -> dict[str, str]:
    """The fixed values of an insert's first row, by column."""
    if step.kind != "insert":
        return {}
    if not step.sql:
        rows = step.node.find(ir.Record)[:1]
        return {
            each.key: each.value.text
            for row in rows
            for each in row.fields
            if each.key and isinstance(each.value, ir.Literal)
        }
    tokens = tokenised(step.sql)
    tokens.text(until=("(",))
    try:
        columns = [part.name() for part in tokens.group().split()]
    except NotUnderstood:
        return {}
    values = [part.text() for part in tokens.group().split()] if tokens.take("VALUES") else []
    given = zip(columns, values, strict=False)
    return {name: value for name, value in given if _FIXED_VALUE.fullmatch(value) and HOLE not in value}


def conflicting_key(migration: Migration, step: MigrationStep) -> dict[str, str]:
    """The unique key, with its values, that a seed row may share with a row that the application has written."""
    if step.kind != "insert" or "guarded" in step.traits or not (values := seeded_values(step)):
        return {}
    is_cleared = any(
        each.kind == "delete" and each.table == step.table for each in migration.before_on(step, step.table)
    )
    if is_cleared or is_new_table(migration, step):
        return {}
    history = steps_until(migration, step)
    seeders = {each.node.module for each in history if each.kind == "insert" and "guarded" not in each.traits}
    is_lookup = not is_young(migration) and any(
        each.kind == "create_table" and each.node.module in seeders for each in history
    )
    if is_lookup or len(seeders - {migration.module}) > 1:
        return {}  # A table that migrations keep filling, or filled as they made it, is theirs alone.
    table = folded(history)
    keys = (
        [index.columns for index in table.indexes if index.is_unique and not index.is_partial] if table else [("id",)]
    )
    key = next((key for key in keys if key and all(name in values for name in key)), ())
    is_open = is_young(migration) or all(_is_known_to_application(migration, values[name]) for name in key)
    return {name: values[name] for name in key} if is_open else {}


def _is_known_to_application(migration: Migration, value: str) -> bool:
    """Whether code that was there before names the text, and so may have made the row."""
    text = value.partition("::")[0].strip("'\"`")
    paths = files_mentioning(migration.repo.before or migration.repo, text) if text and not text.isdigit() else ()
    return any(not MIGRATION_PATH.search(path) for path in paths)
