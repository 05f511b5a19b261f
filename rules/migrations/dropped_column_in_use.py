from collections.abc import Iterator
from itertools import islice

from bughunt.api import Finding, Repo, Seam, Severity, ir, rule
from bughunt.api.migrations import (
    Migration,
    MigrationStep,
    is_restored,
    is_young,
    migrations,
    paths_after,
    steps_until,
    uses_of,
)
from bughunt.api.queries import is_one_off
from bughunt.api.sql import is_left_over

_RECENT = 20


@rule(
    seam=Seam.MIGRATIONS,
    severity=Severity.HIGH,
    on=migrations,
    explains=("unknown-column", "unknown-field", "unknown-lookup", "unknown-row-attribute"),
)
def dropped_column_in_use(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A column or table is dropped or renamed while code still uses it.

    Why it breaks: the query fails as soon as the migration has run. It is often in a file that the change does not
    touch, so the review does not show it.

    Fires on: a drop or rename whose old name is still in a model, raw SQL, a named block, a SQL function, or the
    filter or order of an ORM query, anywhere in the repository. In a long history it is high only for a column of a
    table that the migrations create, when it is dropped, or renamed in SQL, and more than scripts and left-over code
    use it. A Prisma schema counts as left over where another tool runs the migrations. The columns of a table that one
    file still uses are one finding.

    Quiet on: a name that a later step brings back, even in a loop over tables, a home-made down step, uses in other
    migrations, dumps and tests, a column whose table the statement does not settle, a table of that name in another
    schema, and a table that `create_all` makes anew. Where the migration adds the column back in another letter case,
    only the old spelling counts as a use.
    """
    faults: dict[tuple[str, str], list[tuple[MigrationStep, list[ir.Node]]]] = {}
    for step in migration.database_steps:
        if uses := _uses(migration, step):
            faults.setdefault((step.table, uses[0].module.path), []).append((step, uses))
    for (_, path), ((step, uses), *others) in faults.items():
        fate = f"renamed to `{step.new_name}`" if step.new_name else "dropped"
        is_firm = _is_firm(migration, step, uses) or any(_is_firm(migration, *each) for each in others)
        yield Finding(
            step.node,
            bug=f"`{step.target}` is {fate}, but `{path}` still uses it"
            + (f", and {len(others)} more that this migration takes away" if others else ""),
            trigger=f"after this migration, run a query that goes through {path}:{uses[0].line}: "
            f"`{step.name or step.table}` does not exist",
            remedy=f"stop using `{step.target}` in one release, and remove it in the next",
            subject=step.target,
            related=[(use, f"uses `{step.name or step.table}`") for use in uses]
            + [(its_uses[0], f"uses `{other.target}`") for other, its_uses in others],
            severity=None if is_firm or is_young(migration) else Severity.LOW,
        )


def _uses(migration: Migration, step: MigrationStep) -> list[ir.Node]:
    if step.kind not in ("drop_column", "rename_column", "drop_table", "rename_table") or "conditional" in step.traits:
        return []
    if len(paths_after(migration)) > _RECENT or is_restored(migration, step):
        return []
    added = (each for each in migration.after(step) if each.kind == "add_column")
    is_recased = any(each.target.lower() == step.target.lower() for each in added)
    found = (use for use in uses_of(migration.repo, step, migration.path) if not is_recased or step.name in use.text)
    return list(islice(dict.fromkeys(found), 3))


def _is_firm(migration: Migration, step: MigrationStep, uses: list[ir.Node]) -> bool:
    is_plain = step.kind == "drop_column" or (step.kind == "rename_column" and bool(step.sql))
    is_known = is_plain and any(each.kind == "create_table" for each in steps_until(migration, step))
    return is_known and any(_is_live(migration, use) for use in uses)


def _is_live(migration: Migration, use: ir.Node) -> bool:
    path = use.module.path
    is_superseded = path.endswith(".prisma") and migration.runner.name not in ("", "prisma")
    return not (is_superseded or is_one_off(path) or is_left_over(migration.repo, use))
