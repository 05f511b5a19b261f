from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import PlacedStep, database_steps, enum_fault


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=database_steps)
def enum_type_missing_or_repeated(placed: PlacedStep, repo: Repo) -> Iterator[Finding]:
    """An Alembic column needs an enum type that nothing creates, or creates one that exists.

    Why it breaks: on PostgreSQL, `add_column` never creates the column's type and `create_table` always does, and
    autogenerate allows for neither. The second passes on a new database, where one run makes each type once.

    Fires on: `add_column` with an `Enum` whose name no earlier migration has, and `create_table` with one that a merged
    migration has already made.

    Quiet on: `create_type=False`, `native_enum=False`, a migration that creates types itself or tests the dialect, and
    projects that do not run on PostgreSQL.
    """
    migration, step = placed
    if fault := enum_fault(migration, step):
        node, name, maker = fault
        yield Finding(
            node,
            bug=f"`{step.target}` creates the type `{name}` again" if maker else f"nothing creates the type `{name}`",
            trigger=f"apply `{migration.name}` to a PostgreSQL database at the revision before it: "
            f"type `{name}` {'already exists' if maker else 'does not exist'}",
            remedy=f'write `postgresql.ENUM(name="{name}", create_type=False)`'
            if maker
            else f'first call `sa.Enum(…, name="{name}").create(op.get_bind(), checkfirst=True)`',
            subject=name,
            related=[(maker.node, "made here")] if maker else [],
        )
