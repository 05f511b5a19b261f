from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, MigrationStep, habit_of, is_young, migrations


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations, is_unproven=True)
def concurrently_in_transaction(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """An index is built or dropped CONCURRENTLY inside a transaction.

    Why it breaks: PostgreSQL refuses the statement there, on every database.

    Fires on: CONCURRENTLY after a BEGIN, under a runner that wraps the migration in a transaction, or beside another
    statement in a file that the runner sends as one string. Low where an earlier migration of a long history does the
    same, as the project must then run them in some other way.

    Quiet on: a migration that opts out of the transaction, a lone statement in such a file, and an unknown runner.
    """
    step = next((step for step in migration.database_steps if _is_refused(migration, step)), None)
    if step is None:
        return
    has_passed = not is_young(migration) and habit_of(migration, _is_refused, _is_refused).total
    runner = migration.runner
    is_own = any(each.kind == "begin" for each in migration.before(step))
    yield Finding(
        step.node,
        bug=f"{step.action} uses CONCURRENTLY inside {'a' if is_own else f'the {runner.title}'} transaction",
        trigger=f'apply `{migration.name}` to any database: it fails with "cannot run inside a transaction block"',
        remedy="move the statement out of the transaction" if is_own and step.sql else runner.fact("opting_out"),
        subject=step.target,
        severity=Severity.LOW if has_passed else None,
    )


def _is_refused(migration: Migration, step: MigrationStep) -> bool:
    return "concurrent" in step.traits and bool(migration.in_transaction(step))
