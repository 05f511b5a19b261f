from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import PlacedStep, database_steps, is_new_file, names, paths_after, steps_of


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=database_steps)
def enum_value_used_before_commit(placed: PlacedStep, repo: Repo) -> Iterator[Finding]:
    """A new enum value is used in the transaction that adds it.

    Why it breaks: PostgreSQL refuses to use the value until that transaction has committed.

    Fires on: a later default, update, insert or index condition with the value, in the same migration; or in the
    same change, where the runner puts all pending migrations in one transaction.

    Quiet on: a use after the commit, and a type that the same migration creates.
    """
    migration, step = placed
    if step.kind != "add_enum_value" or any(
        each.name == step.name for each in migration.before(step) if each.kind == "create_type"
    ):
        return
    later = migration.rest_of_transaction(step)
    if migration.runner.transaction == "all" and migration.in_transaction(step) and is_new_file(repo, migration.path):
        later += steps_of(repo, [path for path in paths_after(migration) if is_new_file(repo, path)])
    for use in later:
        text = (
            use.column.default if use.column else use.key.condition if use.key else use.sql * use.changes_rows
        ) or ""
        is_of_type = use.kind != "add_column" or (use.column and names(use.column.type, step.name))
        if f"'{step.new_name}'" in text and is_of_type and "::text" not in text.lower():
            yield Finding(
                use.node,
                bug=f"`'{step.new_name}'` is used in the transaction that adds it to `{step.name}`",
                trigger=f'apply `{migration.name}` where `{step.name}` exists: it fails with "unsafe use of new value"',
                remedy="commit the new value first, and use it in a later transaction",
                subject=f"{step.name} {step.new_name}",
                related=[(step.node, "added here")],
            )
            return
