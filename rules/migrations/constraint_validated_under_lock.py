from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, MigrationStep, migrations, worst_lock


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations)
def constraint_validated_under_lock(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A foreign key or check is validated against a live table while writes are locked out.

    Why it breaks: adding the constraint takes a lock that PostgreSQL holds while it reads every row.
    `NOT VALID` helps only if `VALIDATE CONSTRAINT` runs in a later transaction.

    Fires on: a foreign key or check with no `NOT VALID` on a table from an earlier migration, and one that is
    validated in the transaction that added it. The severity follows `blocking-index-build`.

    Quiet on: a table from the same change, a foreign key on a column that the migration adds, SQLite and MySQL, and
    projects that add their constraints this way as a rule.
    """
    steps = (step for step in migration.database_steps if _is_constraint(migration, step) and _scans(migration, step))
    if worst := worst_lock(migration, steps, _is_constraint):
        step, risk = worst
        action = f"{step.action} and validating it in one transaction" if "not_valid" in step.traits else step.action
        waiting = "write to" if step.key and step.key.kind == "foreign key" else "query on"
        yield Finding(
            step.node,
            bug=f"{action} checks every row under a lock",
            trigger=f"deploy while `{step.table}` is large and in use: every {waiting} it waits for the whole scan",
            remedy="add it as `NOT VALID`, and run `VALIDATE CONSTRAINT` in a later transaction",
            subject=step.target,
            related=risk.related,
            severity=risk.severity,
        )


def _is_constraint(migration: Migration, step: MigrationStep) -> bool:
    key = step.key if step.kind == "add_key" and step.traits.isdisjoint(("inline", "restated")) else None
    if key is None or key.kind not in ("foreign key", "check"):
        return False
    added = {each.name for each in migration.before(step) if each.kind == "add_column" and each.table == step.table}
    return key.kind == "check" or added.isdisjoint(key.columns)


def _scans(migration: Migration, step: MigrationStep) -> bool:
    if "not_valid" not in step.traits:
        return True
    return any(each.kind == "validate_key" and each.name == step.name for each in migration.rest_of_transaction(step))
