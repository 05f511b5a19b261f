from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.migrations import PlacedStep, database_steps, null_source, table_at
from bughunt.api.queries import without_noise

_PLAIN_COPY = Pattern(r"""\s*update\s+\S+\s+set\s+["`]?(\w+)["`]?\s*=\s*(?:["`\w]+\.)?["`]?([a-z_]\w*)["`]?\s*""")


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=database_steps)
def null_copied_into_required_column(placed: PlacedStep, repo: Repo) -> Iterator[Finding]:
    """A backfill copies a nullable column into a NOT NULL one.

    Why it breaks: the update fails on the first row whose source is NULL. The target's default does not help, as it
    applies only where no value is given.

    Fires on: `UPDATE t SET a = b` over all rows, where `a` is NOT NULL and `b` is nullable and was never filled.

    Quiet on: `COALESCE`, a WHERE clause, and a source that an earlier step filled.
    """
    migration, step = placed
    copy = _PLAIN_COPY.fullmatch(without_noise(step.sql)) if step.kind == "update" else None
    table = table_at(migration, step) if copy else None
    target = table.column(copy[1]) if copy and table else None
    if copy is None or target is None or target.is_nullable is not False:
        return
    source = null_source(migration, step, copy[2])
    if source is None or source is step:
        return
    yield Finding(
        step.node,
        bug=f"nullable `{copy[2]}` is copied into `{step.table}.{target.name}`, which is NOT NULL",
        trigger=f"migrate a database with a `{step.table}` row whose `{copy[2]}` was never set: the update fails",
        remedy=f"copy `COALESCE({copy[2]}, …)`, or add `WHERE {copy[2]} IS NOT NULL`",
        subject=f"{step.table}.{target.name}",
        related=[(source.node, "nullable from here")],
    )
