from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, is_fragment, migrations, never_existed, unmatched_steps
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations)
def down_does_not_undo_up(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """The down step does something other than undo the up step.

    Why it breaks: after a rollback the schema is not the one that the older code expects, and migrating forwards
    again fails on what was left behind.

    Fires on: a table or column that up creates, drops or renames and down leaves as it is. High when down instead
    drops one that up did not add, as that fails or destroys data. In a grown project both are low, but for a drop of
    a name that no migration has ever used in place of one that up adds, which is medium.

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
    if stray and "guarded" not in stray.traits:
        in_grown_project = Severity.MEDIUM if left and never_existed(migration, stray) else Severity.LOW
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
            severity=None if is_in_full_sight(repo, left.node) else Severity.LOW,
        )
