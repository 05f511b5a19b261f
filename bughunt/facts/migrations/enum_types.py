"""PostgreSQL's enum types under Alembic, whose `create_table` always makes one and whose `add_column` never does."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.migrations.migration import Migration
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import is_new_file, names
from bughunt.facts.migrations.history import paths_before, paths_naming, steps_of
from bughunt.facts.schema.dialect import dialects_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of
from bughunt.syntax.sql.ddl_steps import MigrationStep

_SEES_TO_TYPES = Pattern(r"\.create\(|create\s+type|create_all|dialect\.name")
_NO_PLAIN_TYPE = Pattern(r"native_enum|create_type|with_variant|schema=|metadata=|\*\*")


class EnumFault(NamedTuple):
    node: ir.Node
    name: str
    maker: MigrationStep | None
    """The earlier column that made the type; None where nothing has."""


def enum_fault(migration: Migration, step: MigrationStep) -> EnumFault | None:
    name, repo = _type_declared_by(step) if migration.runner.name == "alembic" else None, migration.repo
    if not name or _SEES_TO_TYPES.search(migration.text) or "postgres" not in dialects_of(repo, migration.path):
        return None
    if any(each.sql and names(each.sql, name) for each in migration.before(step)):
        return None
    if any("inline" in each.traits and _type_declared_by(each) == name for each in migration.before(step)):
        return None
    naming = [path for path in paths_before(migration) if path in paths_naming(repo, migration.home, name)]
    if "inline" not in step.traits:
        return None if _may_exist(migration, step, name, naming) else EnumFault(step.node, name, None)
    # One run of Alembic remembers the types that it has made.
    last = (each for each in steps_of(repo, naming[-1:]) if not is_new_file(repo, each.node.module.path))
    maker = next((each for each in last if _type_declared_by(each) == name), None)
    return EnumFault(step.node, name, maker) if maker else None


def _may_exist(migration: Migration, step: MigrationStep, name: str, naming: list[str]) -> bool:
    """From an earlier migration, or from before the history. Adding it to a new table is a way to reuse a type."""
    repo, declares = migration.repo, Pattern(rf"""(?:\btype\W+(?:\w+\W+)?|=\s*["']){name}\b""")
    if not paths_before(migration) or step.table in migration.created_tables:
        return True
    texts = [repo.text(path) for path in naming]
    if repo.before and is_new_file(repo, migration.path):
        texts += map(repo.before.text, repo.before.mentioning(name, Language.PYTHON))
    return any(map(declares.search, texts))


def _type_declared_by(step: MigrationStep) -> str | None:
    if step.kind != "add_column" or "guarded" in step.traits or _NO_PLAIN_TYPE.search(step.node.text):
        return None
    enum = next((call for call in step.node.find(ir.Call) if call.name in ("Enum", "ENUM")), None)
    name = string_of(enum.argument(None, "name")) if enum else None
    return name if name and name.isidentifier() else None
