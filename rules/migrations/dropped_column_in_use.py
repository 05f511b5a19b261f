from collections.abc import Iterator
from itertools import islice

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import PlacedStep, database_steps, is_restored, is_young, paths_after, steps_until, uses_of
from bughunt.api.queries import is_one_off
from bughunt.api.sql import is_left_over

_RECENT = 20


@rule(
    seam=Seam.MIGRATIONS,
    severity=Severity.HIGH,
    on=database_steps,
    explains=("unknown-column", "unknown-field", "unknown-lookup", "unknown-row-attribute"),
)
def dropped_column_in_use(placed: PlacedStep, repo: Repo) -> Iterator[Finding]:
    """A column or table is dropped or renamed while code still uses it.

    Why it breaks: the query fails as soon as the migration has run. It is often in a file that the change does not
    touch, so the review does not show it.

    Fires on: a drop or rename whose old name is still in a model, raw SQL, a named block, a SQL function, or the
    filter or order of an ORM query, anywhere in the repository. In a long history it is high only for a column of a
    table that the migrations create, when it is dropped, or renamed in SQL, and more than scripts and left-over code
    use it.

    Quiet on: a name that a later step brings back, even in a loop over tables, a home-made down step, uses in other
    migrations, dumps and tests, a column whose table the statement does not settle, a table of that name in another
    schema, and a table that `create_all` makes anew. Where the migration adds the column back in another letter case,
    only the old spelling counts as a use.
    """
    migration, step = placed
    if step.kind not in ("drop_column", "rename_column", "drop_table", "rename_table") or "conditional" in step.traits:
        return
    if len(paths_after(migration)) > _RECENT or is_restored(migration, step):
        return
    added = (each for each in migration.after(step) if each.kind == "add_column")
    is_recased = any(each.target.lower() == step.target.lower() for each in added)
    found = (use for use in uses_of(repo, step, migration.path) if not is_recased or step.name in use.text)
    uses = list(islice(dict.fromkeys(found), 3))
    if uses:
        is_plain = step.kind == "drop_column" or (step.kind == "rename_column" and step.sql)
        is_known = any(each.kind == "create_table" for each in steps_until(migration, step))
        is_live = any(not is_one_off(use.module.path) and not is_left_over(repo, use) for use in uses)
        fate = f"renamed to `{step.new_name}`" if step.new_name else "dropped"
        yield Finding(
            step.node,
            bug=f"`{step.target}` is {fate}, but `{uses[0].module.path}` still uses it",
            trigger=f"after this migration, run a query that goes through {uses[0].module.path}:{uses[0].line}: "
            f"`{step.name or step.table}` does not exist",
            remedy=f"stop using `{step.target}` in one release, and remove it in the next",
            subject=step.target,
            related=[(use, f"uses `{step.name or step.table}`") for use in uses],
            severity=None if (is_plain and is_known and is_live) or is_young(migration) else Severity.LOW,
        )
