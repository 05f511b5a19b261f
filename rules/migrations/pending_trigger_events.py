from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, migrations, pending_trigger_clash


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations)
def pending_trigger_events(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A Django migration writes rows and then alters their table, in one transaction.

    Why it breaks: Django's foreign keys are checked at the commit, and PostgreSQL refuses to alter a table that has
    such checks waiting. An empty database has none, so tests pass.

    Fires on: a `RunPython` that deletes rows which a foreign key can refer to, or inserts rows that have one, followed
    by a new or dropped column, a key or a change of nullability on that table.

    Quiet on: `atomic = False`, `SET CONSTRAINTS`, updates, tables with no foreign key to check, a table from the same
    change, and projects that do not run on PostgreSQL.
    """
    if clash := pending_trigger_clash(migration):
        write, model, verb, blocked = clash
        yield Finding(
            blocked.node,
            bug=f"{blocked.action} shares a transaction with a step that {verb} `{model.name}` rows",
            trigger=f"apply `{migration.name}` where that step {verb} a row: PostgreSQL refuses to alter "
            f'`{model.table}`, "because it has pending trigger events"',
            remedy="move the `RunPython` to a migration of its own, before this one",
            subject=model.table,
            related=[(write, f"{verb} the rows")],
        )
