from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import (
    MigrationStep,
    PlacedStep,
    database_steps,
    is_missing_at,
    is_young,
    names,
    steps_after,
)
from bughunt.api.queries import without_noise

_NEEDS_COLUMN = ("set_not_null", "drop_not_null", "set_default", "set_type", "redefine_column")


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=database_steps, is_unproven=True)
def column_used_before_added(placed: PlacedStep, repo: Repo) -> Iterator[Finding]:
    """A migration uses a column or table that only a later step makes.

    Why it breaks: migrations run in order, so a database that has neither yet fails at the first. The author's own
    database often had them the other way round.

    Fires on: a backfill, key or change of a column that a later step or migration adds, and any step on a table that
    a later migration creates. Low in a merged migration of a long history, which has evidently run.

    Quiet on: a column that existed before and is added again, a step under an existence test, and a table whose
    history cannot all be read.
    """
    migration, step = placed
    if not _is_use(step):
        return
    later = next((each for each in steps_after(migration, step) if _needs(step, each)), None)
    if later is None or not is_missing_at(migration, step, later):
        return
    if any(_is_use(each) and each.table == step.table and _needs(each, later) for each in migration.before(step)):
        return  # The migration has failed by now.
    has_run = repo.change is not None and migration.path not in repo.change.touched and not is_young(migration)
    place = "a later step" if later.node.module is migration.module else f"`{later.node.module.path}`"
    yield Finding(
        step.node,
        bug=f"`{later.target}` is used before {place} adds it",
        trigger=f"apply the migrations in order to a new database: `{migration.name}` fails, as "
        f"`{later.name or later.table}` does not exist yet",
        remedy=f"move this step after the one that adds `{later.target}`",
        subject=later.target,
        related=[(later.node, "added here")],
        severity=Severity.LOW if has_run else None,
    )


def _is_use(step: MigrationStep) -> bool:
    is_use = step.changes_rows or step.kind in (*_NEEDS_COLUMN, "add_key", "add_column")
    return is_use and bool(step.table) and step.traits.isdisjoint(("conditional", "inline"))


def _needs(step: MigrationStep, later: MigrationStep) -> bool:
    if later.kind != "add_column" or "inline" in later.traits:
        return later.kind == "create_table"
    if step.key:
        return later.name in step.key.columns
    if step.changes_rows:
        text = without_noise(step.sql).lower()
        is_single_table = text.count("from") == (step.kind == "delete") and "join" not in text and "using" not in text
        own_part = text if is_single_table else text.partition("=" if step.kind == "update" else ")")[0]
        return (is_single_table or step.kind != "delete") and names(own_part, later.name)
    return step.kind in _NEEDS_COLUMN and step.name == later.name
