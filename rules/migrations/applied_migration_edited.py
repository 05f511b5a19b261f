from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, edits_to, is_likely_applied, is_young, migrations


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations, is_unproven=True)
def applied_migration_edited(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """An edit changes what a merged migration does.

    Why it breaks: a database that has applied the migration never runs it again, so it misses the edit and drifts
    from every new database. Runners that keep checksums refuse to go on.

    Fires on: a table, column, key or seed row that an existing migration now makes differently. Low where it may not
    have been deployed yet: the five newest migrations of a long history, those of one day, and a history that the
    change rewrites wholesale. Old migrations are often mended for new databases alone, so in a long history it is also
    low unless the runner keeps checksums or upgraded databases would lack a table or column.

    Quiet on: layout, comments, guards, CONCURRENTLY, the down step, backfills and clean-ups, a step that only moves
    to another migration or is rewritten in SQL, and an edit that a new migration in the same change makes up for.
    """
    edits = edits_to(migration)
    if not edits:
        return
    step, is_removed, is_addition = edits[0]
    has_checksums = migration.runner.fact("checksums")
    outcome = f"{migration.runner.title} reports a checksum mismatch" if has_checksums else "it never gets the change"
    is_harmful = has_checksums or (is_addition and migration.runner.name) or is_young(migration)
    yield Finding(
        migration.module.body.statements[0] if is_removed else step.node,
        bug=f"the merged `{migration.name}` is edited: {step.action} is {'gone' if is_removed else 'new or different'}",
        trigger=f"deploy to a database that has already applied `{migration.name}`: {outcome}",
        remedy=f"restore the file, and change `{step.target}` in a new migration",
        subject=step.target,
        severity=Severity.HIGH if is_harmful and is_likely_applied(migration, edits) else Severity.LOW,
    )
