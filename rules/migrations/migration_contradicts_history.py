from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, did_you_mean, rule
from bughunt.api.migrations import Migration, contradiction_in, migrations


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations)
def migration_contradicts_history(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A migration adds a column that is already there, or changes one that is not.

    Why it breaks: the step fails on every database that the earlier migrations have built. It worked on the author's,
    which had drifted, or before two branches with the same step were merged.

    Fires on: a second addition of a column; and a drop, rename, change, key or index for a column that no earlier
    migration adds, or that one has taken away.

    Quiet on: steps with a guard or under a condition, tables whose history cannot all be read or takes in a file that
    Drizzle's journal leaves out, and a column that some other script names beside its table.
    """
    for step in migration.database_steps:
        if found := contradiction_in(migration, step):
            column, is_there, cause, known = found
            state = "already has" if is_there else "no longer has" if cause else "has no"
            yield Finding(
                step.node,
                bug=f"{step.action} fails, as `{step.table}` {state} `{column}`",
                trigger=f"apply `{migration.name}` to a database built by the migrations before it: it stops here",
                remedy="remove this step"
                if cause
                else f"correct `{column}`, or add it first.{did_you_mean(column, known)}",
                subject=f"{step.table}.{column}",
                related=[(cause.node, "added here" if is_there else "taken away here")] if cause else [],
            )
            return
