from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import PlacedStep, database_steps, duplicate_risk, is_young


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=database_steps)
def unique_key_without_cleanup(placed: PlacedStep, repo: Repo) -> Iterator[Finding]:
    """A unique key is put over rows that may hold duplicates.

    Why it breaks: the database checks every row, and one pair of duplicates fails the migration.

    Fires on: a unique constraint, unique index or primary key over existing columns with no clean-up before it, also
    on a new table that the old rows are copied into. High when duplicates follow from the schema: the column was just
    added with one default for all, the old key spared soft-deleted rows or their mark is dropped, or rows are copied
    under a narrower key. Otherwise it is low in a long history, as the application has often kept duplicates out,
    and medium or high in a new project.

    Quiet on: a delete, update or script that concerns the columns, a key that an existing one implies, a new
    nullable column, and a table from the same change.
    """
    migration, step = placed
    if step.kind != "add_key" or step.key is None or step.key.kind not in ("unique", "primary key"):
        return
    if risk := duplicate_risk(migration, step, step.key):
        columns = ", ".join(step.key.columns)
        likely = Severity.HIGH if risk.related else Severity.MEDIUM
        yield Finding(
            step.node,
            bug=f"`{step.target}` becomes unique, and no step removes duplicates",
            trigger=f"migrate a database where {risk.rows} share `{columns}`: the migration fails",
            remedy=f"first merge, delete or renumber the rows of `{risk.table}` that share `{columns}`",
            subject=step.target,
            related=risk.related,
            severity=likely if risk.is_certain or is_young(migration) else Severity.LOW,
        )
