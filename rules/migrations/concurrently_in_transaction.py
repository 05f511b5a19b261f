from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import PlacedStep, database_steps


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=database_steps)
def concurrently_in_transaction(placed: PlacedStep, repo: Repo) -> Iterator[Finding]:
    """An index is built or dropped CONCURRENTLY inside a transaction.

    Why it breaks: PostgreSQL refuses the statement there, on every database.

    Fires on: CONCURRENTLY after a BEGIN, under a runner that wraps the migration in a transaction, or beside another
    statement in a file that the runner sends as one string.

    Quiet on: a migration that opts out of the transaction, a lone statement in such a file, and an unknown runner.
    """
    migration, step = placed
    if "concurrent" not in step.traits or not migration.in_transaction(step):
        return
    runner = migration.runner
    is_own = any(each.kind == "begin" for each in migration.before(step))
    yield Finding(
        step.node,
        bug=f"{step.action} uses CONCURRENTLY inside {'a' if is_own else f'the {runner.title}'} transaction",
        trigger=f'apply `{migration.name}` to any database: it fails with "cannot run inside a transaction block"',
        remedy="move the statement out of the transaction" if is_own and step.sql else runner.fact("opting_out"),
        subject=step.target,
    )
