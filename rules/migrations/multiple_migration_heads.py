from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, fork_of, migrations


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations, lasts=True)
def multiple_migration_heads(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """Two migrations follow the same parent, and nothing merges them.

    Why it breaks: each branch passed its tests alone. Together they give the history two ends, and the runner refuses
    to choose.

    Fires on: an Alembic history with more than one head, and a Django app with more than one leaf.

    Quiet on: a merge migration, labelled Alembic branches, separate roots, and squashed migrations.
    """
    fork = fork_of(migration)
    if fork is None or not fork.links:
        return
    command, error, merge = migration.runner.facts["fork"]
    yield Finding(
        fork.links[0],
        bug=f"the history forks, and ends at both `{fork.heads[0]}` and `{fork.heads[-1]}`",
        trigger=f'run `{command}` with both: it stops with "{error}"',
        remedy=f"make one follow the other, or run `{merge}`",
        subject=migration.home,
        related=[(link, "follows the same parent") for link in fork.links[1:]],
    )
