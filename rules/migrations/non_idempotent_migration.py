from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.migrations import (
    Migration,
    MigrationStep,
    guard_habit,
    is_small_project,
    is_young,
    migrations,
    rerun_outcome,
    runs_once,
    stopping_step,
    takes_guard,
)
from bughunt.api.schema import dialect_of

_DEVELOPMENT = Pattern(r"(^|/)(dev|development|demo|examples?)/")


@rule(seam=Seam.MIGRATIONS, severity=Severity.MEDIUM, on=migrations, is_unproven=True)
def non_idempotent_migration(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A migration that may have to run again cannot.

    Why it breaks: a second run fails on what the first one did, or does it twice, and the deploy is stuck until
    someone repairs the database by hand.

    Fires on: the first statement with no guard, when no run-once runner is evident; when the migration runs outside
    a transaction and a later statement can fail; or when four in five of the project's recent comparable statements
    guard themselves. It is low in a large project, whose runner may be out of sight, and where a long history has
    got by without guards.

    Quiet on: runners that apply each file once in a transaction, `IF NOT EXISTS`, a `DROP … IF EXISTS` just before,
    statements under an existence test, and scripts that set up a development database.
    """
    for step in migration.database_steps:
        if (outcome := rerun_outcome(migration, step)) and (occasion := _occasion(migration, step, outcome)):
            is_firm = is_young(migration) or (is_small_project(repo) and guard_habit(migration, step).holds(at_least=5))
            yield Finding(
                step.node,
                bug=f"{step.action} has no guard, so the migration cannot run twice",
                trigger=occasion,
                remedy=_remedy(migration, step),
                subject=f"{step.kind} {step.target}",
                severity=None if is_firm else Severity.LOW,
            )
            return


def _occasion(migration: Migration, step: MigrationStep, outcome: str) -> str:
    if not runs_once(migration):
        if _DEVELOPMENT.search(migration.path):
            return ""
        return f"no run-once runner is evident: applying `{migration.name}` a second time {outcome}"
    if stopper := stopping_step(migration, step):
        return (
            f"it runs outside a transaction: if {stopper.action} fails, this step stays applied and the retry {outcome}"
        )
    if takes_guard(step) and "concurrent" not in step.traits:
        habit = guard_habit(migration, step)
        if habit.holds(at_least=3 if is_young(migration) else 5):
            return f"{habit.share} such statements guard themselves; running `{migration.name}` again {outcome}"
    return ""


def _remedy(migration: Migration, step: MigrationStep) -> str:
    if step.changes_rows:
        return f"limit it to the rows of `{step.table}` that still need it, with `WHERE` or `ON CONFLICT DO NOTHING`"
    if "concurrent" in step.traits:
        return "build each index in a migration of its own"
    is_portable = step.kind.endswith("_table") or dialect_of(migration.repo, migration.path) in (None, "postgres")
    if is_portable and takes_guard(step):
        return f"write `IF {'' if step.kind.startswith('drop') else 'NOT '}EXISTS`"
    return f"test for `{step.target}` first, or run the migration once in a transaction"
