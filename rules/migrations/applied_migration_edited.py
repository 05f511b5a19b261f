from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, edit_to, is_young, migrations, paths_after

_SETTLED = 5


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations)
def applied_migration_edited(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """An edit changes what a merged migration does.

    Why it breaks: a database that has applied the migration never runs it again, so it misses the edit and drifts
    from every new database. Runners that keep checksums refuse to go on.

    Fires on: a table, column, key or seed row that an existing migration now makes differently. Low for the five
    newest migrations of a long history, which may not have been deployed yet.

    Quiet on: layout, comments, guards, CONCURRENTLY, the down step, backfills and clean-ups, a step that only moves
    to another migration, and an edit that a new migration in the same change makes up for.
    """
    edit = edit_to(migration)
    if edit is None:
        return
    step, is_removed = edit
    has_checksums = migration.runner.fact("checksums")
    outcome = f"{migration.runner.title} reports a checksum mismatch" if has_checksums else "it never gets the change"
    yield Finding(
        migration.module.body.statements[0] if is_removed else step.node,
        bug=f"the merged `{migration.name}` is edited: {step.action} is {'gone' if is_removed else 'new or different'}",
        trigger=f"deploy to a database that has already applied `{migration.name}`: {outcome}",
        remedy=f"restore the file, and change `{step.target}` in a new migration",
        subject=step.target,
        severity=Severity.HIGH if len(paths_after(migration)) >= _SETTLED or is_young(migration) else Severity.LOW,
    )
