from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import (
    Migration,
    is_needed_by,
    is_order_enforced,
    is_young,
    migrations,
    overtaken_by,
    steps_of,
)


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations)
def migration_out_of_order(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A new migration is stamped earlier than one that is already merged.

    Why it breaks: a deployed database is already past that stamp. Drizzle and golang-migrate then skip the migration
    without a word, and Flyway and its kin refuse to start. Other runners apply it late, so old and new databases
    run the two in different orders.

    Fires on: a migration that the change adds, under a runner that skips or refuses it. Medium under other runners,
    when the later migration changes the same column or key, or the project has no history to show it is tolerated.
    Low where the change also removes or renames migrations, or the project sets the runner's order check, such as
    Flyway's `outOfOrder`.

    Quiet on: Alembic and Django, which order by parent; an alternative to a seed file, under the same number; a scan,
    which cannot tell what was merged first; a forgotten migration that the later ones cannot run without.
    """
    runner = migration.runner
    later = overtaken_by(migration) if migration.steps and not runner.fact("fork") else []
    if not later or is_needed_by(migration, list(steps_of(repo, later))):
        return
    targets = {step.target for step in migration.steps if step.changes_structure}
    clash = next((step for step in steps_of(repo, later) if step.changes_structure and step.target in targets), None)
    fate = runner.fact("skips_older")
    if not (fate or clash or is_young(migration)):
        return
    newest = (clash.node.module.path if clash else later[-1])[len(migration.home) :].lstrip("/")
    outcome = {"skipped": f"{runner.title} skips this one for good", "refused": f"{runner.title} refuses to run"}
    yield Finding(
        migration.steps[0].node,
        bug=f"the new `{migration.name}` is not stamped after `{newest}`, which is already merged",
        trigger=f"build a new database: this one changes `{clash.target}` before `{newest}` does, unlike on an old one"
        if clash and not fate
        else f"deploy to a database that has applied `{newest}`: "
        + outcome.get(fate, "this one runs after it or never, and before it on a new database"),
        remedy="generate it again, so that its stamp is the latest",
        subject=migration.name,
        related=[(clash.node, f"also changes `{clash.target}`")] if clash else [],
        severity=(Severity.HIGH if fate else Severity.MEDIUM) if is_order_enforced(migration) else Severity.LOW,
    )
