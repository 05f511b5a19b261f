from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, rule
from bughunt.api.migrations import (
    Migration,
    down_habit,
    irreversible_operations,
    is_guarded,
    is_young,
    lacks_down,
    migrations,
)


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations, is_unproven=True)
def missing_down_step(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A migration cannot be undone, in a project whose others can.

    Why it breaks: a rollback stops at it, or passes it and leaves its changes behind, and that shows only during a
    failed release.

    Fires on: no down function, file or section, or an empty one, for a change of structure; and Django's `RunSQL` or
    `RunPython` with no reverse. Both only when four in five of the recent comparable migrations have one; in a new
    project one example is enough. In a long history it is low unless all of them have one, and the migration
    either only adds to the schema, or is a Django one that is not a squash.

    Quiet on: forward-only projects, a no-op reverse for a change of data, a migration that only drops indexes, and a
    down step that refuses on purpose, or is empty in a migration that reverts another.
    """
    operations = irreversible_operations(migration)
    if not (operations or lacks_down(migration)):
        return
    habit = down_habit(migration)
    if not habit.holds(at_least=1 if is_young(migration) else 4):
        return
    first = next((step for step in migration.steps if step.changes_structure), None)
    if operations:
        node: ir.Node = operations[0]
        bug, outcome = f"`{operations[0].name}` has no reverse", "Django raises IrreversibleError"
        remedy = f"pass a reverse, or `{operations[0].name}.noop` if nothing needs undoing"
    elif first:
        node = migration.down or first.node
        bug, outcome = f"nothing undoes {first.action}", f"`{first.target}` stays changed"
        remedy = f"write a down step that undoes {first.action}"
    else:
        return
    is_firm = is_young(migration) or (habit.is_unbroken(at_least=4) and _strands_rollback(migration, operations))
    yield Finding(
        node,
        bug=f"{bug}, though {habit.share} can be undone",
        trigger=f"roll back past `{migration.name}`: {outcome}",
        remedy=remedy,
        subject=operations[0].name if operations else "down",
        related=habit.example,
        severity=None if is_firm else Severity.LOW,
    )


def _strands_rollback(migration: Migration, operations: list[ir.Call]) -> bool:
    """Whether going back fails, or going forwards again does."""
    if operations:
        return not migration.runner.finds("baseline", migration.text)
    steps = [step for step in migration.steps if step.changes_structure or step.changes_rows]
    only_adds = all(step.kind in ("create_table", "add_column", "add_key") for step in steps)
    return only_adds and not all(map(is_guarded, steps))
