from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import MigrationStep, PlacedStep, database_steps, steps_until
from bughunt.api.schema import dialect_of


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=database_steps)
def foreign_key_before_unique_key(placed: PlacedStep, repo: Repo) -> Iterator[Finding]:
    """A foreign key refers to columns that only a later step makes unique.

    Why it breaks: PostgreSQL needs the unique key first, and refuses the foreign key on every database. Generators
    that sort their statements by kind write them in this order.

    Fires on: a foreign key whose referenced columns get their first unique or primary key later in the same migration.

    Quiet on: columns that were unique before, a table that refers to itself as it is created, steps under a condition,
    tables whose history cannot all be read, and other databases.
    """
    migration, step = placed
    key = step.key if step.kind == "add_key" and "conditional" not in step.traits else None
    if key is None or not key.referenced or not migration.has_ordered_steps:
        return
    table, columns = key.references, set(key.referenced)
    later = next((each for each in migration.after(step) if each.table == table and _unique(each) == columns), None)
    if later is None or later.node is step.node or not later.traits.isdisjoint(("inline", "guarded", "restated")):
        return
    history = steps_until(migration, step, table)
    if not any(each.kind == "create_table" for each in history) or any(_may_key(each, columns) for each in history):
        return
    if dialect_of(repo, migration.path) == "postgres":
        yield Finding(
            step.node,
            bug=f"the foreign key of `{step.table}` refers to `{later.target}` before a later step makes that unique",
            trigger=f'apply `{migration.name}` to any database: "there is no unique constraint matching given keys"',
            remedy=f"move the unique key on `{later.target}` above this step",
            subject=f"{step.target} {later.target}",
            related=[(later.node, "made unique here")],
        )


def _unique(step: MigrationStep) -> set[str] | None:
    key = step.key if step.kind == "add_key" else None
    return set(key.columns) if key and key.kind in ("unique", "primary key") and not key.condition else None


def _may_key(step: MigrationStep, columns: set[str]) -> bool:
    is_renamed = step.kind == "rename_column" and step.new_name in columns
    return is_renamed or step.kind == "unread" or _unique(step) in (columns, set())
