from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, rule, words
from bughunt.api.migrations import Migration, down_habit, irreversible_operations, migrations


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations)
def missing_down_step(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A migration cannot be undone, in a project whose others can.

    Why it breaks: a rollback stops at it, or passes it and leaves its changes behind, and that shows only during a
    failed release.

    Fires on: no down function, file or section, or an empty one, for a change of structure; and Django's `RunSQL` or
    `RunPython` with no reverse. Both only when four in five of the recent comparable migrations have one.

    Quiet on: forward-only projects, a no-op reverse for a change of data, a migration that only drops indexes, and a
    down step that refuses on purpose, or is empty in a migration that reverts another.
    """
    operations = irreversible_operations(migration)
    if not (operations or _lacks_down(migration)) or not (habit := down_habit(migration)).holds(at_least=2):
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
    yield Finding(
        node,
        bug=f"{bug}, though {habit.share} can be undone",
        trigger=f"roll back past `{migration.name}`: {outcome}",
        remedy=remedy,
        subject=operations[0].name if operations else "down",
        related=habit.example,
    )


def _lacks_down(migration: Migration) -> bool:
    down = migration.down
    if migration.runner.name == "django" or not migration.changes_structure:
        return False
    if not {"revert", "rollback", "undo"}.isdisjoint(words(migration.name)) and down is not None:
        return False
    if all(step.kind == "drop_key" and "index" in step.traits for step in migration.steps if step.changes_structure):
        return False
    if down is None:
        return not migration.runner.fact("infers_down")
    if all(step.kind in ("set_type", "redefine_column") for step in migration.steps if step.changes_structure):
        return False  # An empty down step for a widened column is meant.
    is_explained = any(
        mark in down.text.partition("\n")[2].replace("# ###", "") for mark in ("#", "//", "/*", "--", '"""')
    )
    return not (migration.down_steps or is_explained or any((down.find(ir.Raise), down.find(ir.Call))))
