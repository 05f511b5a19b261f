from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, MigrationStep, is_fragment, migrations

_UNDONE_BY = {
    "create_table": "drop_table",
    "add_column": "drop_column",
    "drop_table": "create_table",
    "drop_column": "add_column",
    "rename_table": "rename_table",
    "rename_column": "rename_column",
}


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations)
def down_does_not_undo_up(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """The down step does something other than undo the up step.

    Why it breaks: after a rollback the schema is not the one that the older code expects, and migrating forwards
    again fails on what was left behind.

    Fires on: a table or column that up creates, drops or renames and down leaves as it is. High when down instead
    drops one that up did not add, as that fails or destroys data.

    Quiet on: a column that goes with its table, scratch tables and columns, changes of data, a migration with a
    step that cannot be read, and a SQL file that is only part of a migration.
    """
    up, down = migration.steps, migration.down_steps
    if not any(step.changes_structure for step in down) or any(step.kind == "unread" for step in (*up, *down)):
        return
    left = next((step for step in up if _lasts(step, up) and not any(_may_undo(each, step) for each in down)), None)
    drops = (step for step in down if step.kind in ("drop_table", "drop_column") and _lasts(step, down))
    stray = next((step for step in drops if not any(_may_undo(step, each) for each in up)), None)
    if (stray or left) and is_fragment(migration):
        return
    if stray and "guarded" not in stray.traits:
        yield Finding(
            stray.node,
            bug=f"the down step drops `{stray.target}`, which the up step did not add",
            trigger=f"roll back `{migration.name}`: it fails, or destroys the data in `{stray.target}`",
            remedy=f"undo {left.action} instead" if left else f"leave `{stray.target}` alone",
            subject=stray.target,
            severity=Severity.HIGH,
        )
    elif left and ("guarded" not in left.traits or left.kind == "create_table"):
        yield Finding(
            left.node,
            bug=f"the down step does not undo {left.action}",
            trigger=f"roll back `{migration.name}`: `{left.target}` stays as the up step left it",
            remedy=f"undo {left.action} in the down step",
            subject=left.target,
            related=[(down[0].node, "the down step")],
        )


def _lasts(step: MigrationStep, steps: list[MigrationStep]) -> bool:
    """Whether no other step of the same direction takes it back, or swaps something in under its name."""
    is_lasting = step.kind in _UNDONE_BY and step.traits.isdisjoint(("inline", "temporary", "conditional", "view"))
    return is_lasting and not any(each is not step and _may_undo(each, step) for each in steps)


def _may_undo(step: MigrationStep, other: MigrationStep) -> bool:
    if step.kind not in _UNDONE_BY or other.kind not in _UNDONE_BY or not _tables(step) & _tables(other):
        return False
    if step.kind.endswith("_table") or other.kind.endswith("_table"):
        return "inline" not in step.traits | other.traits and (step.kind != other.kind or step.new_name == other.table)
    is_opposite = step.kind != other.kind or step.new_name == other.name
    return is_opposite and bool(
        {step.name.lower(), step.new_name.lower()} & {other.name.lower(), other.new_name.lower() or "?"}
    )


def _tables(step: MigrationStep) -> set[str]:
    return {step.table.lower(), step.new_name.lower()} if step.kind == "rename_table" else {step.table.lower()}
