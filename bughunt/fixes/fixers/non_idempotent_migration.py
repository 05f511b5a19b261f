"""Guards every statement of the migration that a second run would fail on."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.api import Finding, Language, Repo
from bughunt.api.migrations import Migration, MigrationStep, rerun_outcome
from bughunt.api.schema import dialect_of
from bughunt.fixes.edits import Declined, Edit, inserted, replaced

_NAME = r"""[\w."`\\]+"""
_DO_ONCE = "DO $$ BEGIN\n  {};\nEXCEPTION WHEN duplicate_object THEN NULL;\nEND $$"
# Where the guard goes in each kind of statement, and whether only PostgreSQL has it.
_GUARDS = {
    "create_table": (r"create\s+(?:\w+\s+)?table\s+", "IF NOT EXISTS ", False),
    "drop_table": (r"drop\s+table\s+", "IF EXISTS ", False),
    "create_view": (r"create\s+(?=view\b)", "OR REPLACE ", True),
    "add_column": (r"\badd\s+(?:column\s+)?(?=\W*{name}\b)", "IF NOT EXISTS ", True),
    "drop_column": (r"\bdrop\s+(?:column\s+)?(?=\W*{name}\b)", "IF EXISTS ", True),
    "add_key": (r"create\s+(?:unique\s+)?index\s+(?=\W*{name}\b)", "IF NOT EXISTS ", True),
    "drop_key": (
        r"drop\s+(?:index|constraint)\s+(?:concurrently\s+)?(?=(?:\W*\w+\W*\.)?\W*{name}\b)",
        "IF EXISTS ",
        True,
    ),
    "add_enum_value": (r"add\s+value\s+", "IF NOT EXISTS ", True),
    "drop_type": (r"drop\s+type\s+", "IF EXISTS ", True),
}


def fix(repo: Repo, finding: Finding, migration: Migration) -> Iterator[Edit]:
    dialect = dialect_of(repo, migration.path) or "postgres"
    steps = [
        each for each in migration.database_steps if rerun_outcome(migration, each) and "inline" not in each.traits
    ]
    yield from dict.fromkeys(_guard(step, dialect) for step in steps)


def _guard(step: MigrationStep, dialect: str) -> Edit:
    if "concurrent" in step.traits and step.kind == "add_key":
        raise Declined("a failed concurrent build leaves an invalid index, which `IF NOT EXISTS` would keep")
    node = step.node
    place, guard, needs_postgres = _GUARDS.get(step.kind, ("(?!)", "", False))
    is_supported = not needs_postgres or dialect == "postgres" or (dialect == "sqlite" and "index" in step.traits)
    if step.sql and is_supported:
        if found := re.search(place.replace("{name}", re.escape(step.name)), node.text, re.IGNORECASE):
            offset = node.start + len(node.text[: found.end()].encode())
            return inserted(node, offset, guard if found[0][0].isupper() else guard.lower())
        if step.kind == "create_type" and node.module.language is Language.SQL:
            return replaced(node, _DO_ONCE.format(node.text.removesuffix(";")) + ";" * node.text.endswith(";"))
        if step.kind == "add_key" and step.key and step.key.kind in ("foreign key", "check"):
            name = re.search(rf"\badd\s+constraint\s+({_NAME})", node.text, re.IGNORECASE)
            if name and step.name in name[1]:
                offset = node.start + len(node.text[: name.start()].encode())
                return inserted(node, offset, f"DROP CONSTRAINT IF EXISTS {name[1]}, ")
    raise Declined(f"{step.action} has no guard that can be written in place")
