from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, MigrationStep, may_rewrite, migrations, names, worst_lock

_LOCKS_ALL = ("add_column", "drop_column", "rename_column", "set_default", "drop_not_null", "set_type")


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations)
def backfill_under_lock(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A backfill runs in the transaction that has just altered its table.

    Why it breaks: ALTER TABLE takes an exclusive lock that lasts until the commit, so reads and writes wait for the
    whole backfill, however quick the change itself was.

    Fires on: an update, or Django's `RunPython`, that sets a column which the same transaction has added or altered.
    The severity follows `blocking-index-build`.

    Quiet on: a backfill in a later migration or outside a transaction, a table from the same change, SQLite and
    MySQL, and projects that backfill this way as a rule.
    """
    steps = (step for step in migration.database_steps if _backfill_after(migration, step))
    worst = worst_lock(migration, steps, _backfill_after)
    if worst and (backfill := _backfill_after(migration, worst[0])):
        step, risk = worst
        yield Finding(
            backfill.node,
            bug=f"`{step.table}` is backfilled while the transaction holds the lock from {step.action}",
            trigger=f"deploy while `{step.table}` is large and in use: every query on it waits for the whole backfill",
            remedy=f"commit the change to `{step.table}` first; fill `{step.name}` in batches from a later migration",
            subject=step.table,
            related=[(step.node, "takes the lock"), *risk.related],
            severity=risk.severity,
        )


def _backfill_after(migration: Migration, step: MigrationStep) -> MigrationStep | None:
    if step.kind not in _LOCKS_ALL or "inline" in step.traits:
        return None
    for later in migration.rest_of_transaction(step):
        if later.kind == "update" and later.table == step.table and _sets(later, step.name):
            return later
        if later.kind == "script" and names(migration.code_of(later).text, step.name.removesuffix("_id")):
            return later
    return None


def _sets(update: MigrationStep, column: str) -> bool:
    return names(update.sql or update.node.text, column) and (not update.sql or may_rewrite(update, column))
