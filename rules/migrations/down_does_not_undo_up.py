from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import (
    Migration,
    MigrationStep,
    is_fragment,
    migrations,
    names,
    never_existed,
    unmatched_steps,
)
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations)
def down_does_not_undo_up(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """The down step does something other than undo the up step.

    Why it breaks: after a rollback the schema is not the one that the older code expects, and migrating forwards
    again fails on what was left behind.

    Fires on: a table or column that up creates, drops or renames and down leaves as it is. High when down instead
    drops one that up did not add, as that fails or destroys data. In a grown project that is medium for a name that no
    migration has ever used, and otherwise low; so is a drop that down leaves, unless down goes on to use the table.

    Quiet on: a column that goes with its table, scratch tables and columns, changes of data, a migration with a
    step that cannot be read, and a SQL file that is only part of a migration.
    """
    up, down = migration.steps, migration.down_steps
    if not any(step.changes_structure for step in down) or any(step.kind == "unread" for step in (*up, *down)):
        return
    left = next(unmatched_steps(up, down), None)
    stray = next((step for step in unmatched_steps(down, up) if step.kind in ("drop_table", "drop_column")), None)
    if (stray or left) and is_fragment(migration):
        return
    if stray and any(names(each.sql, stray.name) and each.table == stray.table for each in up if stray.name):
        stray = None  # A slip in the up step's SQL can hide that it adds the column.
    if stray and "guarded" not in stray.traits:
        in_grown_project = Severity.MEDIUM if never_existed(migration, stray) else Severity.LOW
        yield Finding(
            stray.node,
            bug=f"the down step drops `{stray.target}`, which the up step did not add",
            trigger=f"roll back `{migration.name}`: it fails, or destroys the data in `{stray.target}`",
            remedy=f"undo {left.action} instead" if left else f"leave `{stray.target}` alone",
            subject=stray.target,
            severity=Severity.HIGH if is_in_full_sight(repo, stray.node) else in_grown_project,
        )
    elif left and ("guarded" not in left.traits or left.kind == "create_table"):
        yield Finding(
            left.node,
            bug=f"the down step does not undo {left.action}",
            trigger=f"roll back `{migration.name}`: `{left.target}` stays as the up step left it",
            remedy=f"undo {left.action} in the down step",
            subject=left.target,
            related=[(down[0].node, "the down step")],
            severity=None if _gets_in_the_way(left, down) or is_in_full_sight(repo, left.node) else Severity.LOW,
        )


def _gets_in_the_way(left: MigrationStep, down: list[MigrationStep]) -> bool:
    """What up adds or renames stops it from running again. What it drops is often left so on purpose."""
    if not left.kind.startswith("drop"):
        return left.traits.isdisjoint(("guarded", "state_only"))
    return left.kind == "drop_table" and any(each.key and each.key.references == left.table for each in down)
