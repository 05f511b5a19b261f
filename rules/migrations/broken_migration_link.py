from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, broken_links, migrations


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations, lasts=True)
def broken_migration_link(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A migration names a parent that does not exist, or has an id that cannot be used.

    Why it breaks: Alembic and Django load the whole history before they apply any of it, so one bad link stops every
    migration. It is often left by a rebase that renumbers a file, or by a parent that was never committed.

    Fires on: a `down_revision` or a dependency that no file provides, also when the change removes or renames that
    file; a migration that follows itself; two with one revision id; and an id too long for `alembic_version`.

    Quiet on: an installed app's migrations, one that a squash replaces, a folder that continues a history kept
    elsewhere, and long ids on SQLite or in a project that has widened the column.
    """
    for link in broken_links(migration) if migration.runner.fact("fork") else ():
        yield Finding(
            link.node,
            bug=link.fault,
            trigger=f"run `{migration.runner.facts['fork'][0]}` with `{migration.name}`: {link.outcome}",
            remedy=link.remedy,
            subject=link.fault,
        )
