"""Which steps make PostgreSQL write a table anew."""

from __future__ import annotations

from bughunt.concepts.migrations.migration import Migration
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import table_at
from bughunt.syntax.sql.ddl_steps import MigrationStep

_VOLATILE = Pattern(r"\b(random|gen_random_uuid|uuid_generate_v[14]\w*|uuidv[47]|clock_timestamp|nextval)\s*\(")
_SIZED = Pattern(r"([^(]*?)\s*(?:\((\d+)\s*(?:,\s*(\d+))?\)(.*))?")
_FIRST_FAST_DEFAULTS = 11
_UNSIZED = 1 << 30
_STORED_AS = {
    name: storage
    for storage, spellings in {
        "text": ("text", "varchar", "character varying", "citext"),
        "int2": ("smallint", "int2", "smallserial"),
        "int4": ("integer", "int", "int4", "serial"),
        "int8": ("bigint", "int8", "bigserial"),
        "numeric": ("numeric", "decimal"),
        "float8": ("double precision", "float8", "float"),
        # The two are stored alike, and a session in UTC converts nothing.
        "timestamp": ("timestamp", "timestamptz", "timestamp with time zone", "timestamp without time zone"),
        "boolean": ("boolean", "bool"),
        "date": ("date",),
        "json": ("json",),
        "jsonb": ("jsonb",),
        "uuid": ("uuid",),
    }.items()
    for name in spellings
}


def rewrite_cause(migration: Migration, step: MigrationStep) -> str:
    """What forces the rewrite, as the subject of a sentence; empty if there is none, or it is not known."""
    column = step.column
    if "rewrite" in step.traits:
        return f"`{' '.join(step.sql.split())}`"
    if column is None or step.table in migration.created_tables:
        return ""
    if step.kind == "add_column":
        version = migration.repo.settings.at(migration.path).dialect_version or _FIRST_FAST_DEFAULTS
        if column.default and (_VOLATILE.search(column.default) or version < _FIRST_FAST_DEFAULTS):
            return f"adding `{step.name}` with the default `{column.default}`"
        return f"adding the generated column `{step.name}`" if column.is_generated else ""
    if step.kind not in ("set_type", "redefine_column") or not (new := _storage(column.type)):
        return ""
    table = table_at(migration, step)
    before = table.column(step.name) if table else None
    if before is None:
        is_rewritten = step.kind == "set_type" and new[0] not in ("text", "numeric", "timestamp")
    else:
        old = _storage(before.type)
        is_rewritten = old is not None and (
            old[0] != new[0] or old[1] > new[1] or (old[2] != new[2] and new[1] < _UNSIZED)
        )
    return f"changing `{step.name}` to `{column.type}`" if is_rewritten else ""


def _storage(type_: str) -> tuple[str, int, int] | None:
    """How values are stored, with the size and scale that limit them."""
    sized = _SIZED.fullmatch(type_)
    storage = _STORED_AS.get(sized[1]) if sized else None
    if sized is None or storage is None:
        return None
    is_limited = sized[2] and storage in ("text", "numeric")
    return storage, int(sized[2][:9]) if is_limited else _UNSIZED, int((sized[3] or "0")[:9])
