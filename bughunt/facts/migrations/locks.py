"""Whether a lock that lasts as long as a table is large matters to this project."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from bughunt.concepts.migrations.migration import Migration
from bughunt.core.vocabulary import Severity
from bughunt.facts.migrations.existing import is_new_table, steps_until
from bughunt.facts.migrations.habits import habit_of, is_small_project, is_young
from bughunt.facts.schema.dialect import dialect_of
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.ddl_steps import MigrationStep

_POLICY = 3
_RULE = 5


class LockRisk(NamedTuple):
    severity: Severity
    related: list[tuple[Node, str]]


def is_on_postgres(migration: Migration) -> bool:
    """Taken to be so where nothing says otherwise."""
    return dialect_of(migration.repo, migration.path) in (None, "postgres")


def is_careful(step: MigrationStep) -> bool:
    return not step.traits.isdisjoint(("concurrent", "not_valid"))


def _lock_risk(
    migration: Migration, step: MigrationStep, is_comparable: Callable[[Migration, MigrationStep], object]
) -> LockRisk | None:
    """Medium where the project has avoided such locks on this table and usually does, or has no history to go by.

    None for a new table, and where the project takes such locks as a matter of course.
    """
    if is_new_table(migration, step) or not is_on_postgres(migration):
        return None
    habit = habit_of(
        migration,
        lambda earlier, each: _is_on_old_table(earlier, each) and is_comparable(earlier, each),
        lambda _, each: is_careful(each),
    )
    careless = habit.total - len(habit.followers)
    if careless >= _POLICY and careless > len(habit.followers) and not is_young(migration):
        return None
    careful = [each for each in steps_until(migration, step) if is_careful(each) and each.table]
    related = [
        (each.node, f"the project avoids long locks on `{step.table}`") for each in careful[-1:]
    ] or habit.example
    if is_young(migration):
        is_firm = bool(careful) or careless <= 1 or habit.holds(at_least=2)
    elif not (careful or len(habit.followers) > careless):
        return None
    elif is_small_project(migration.repo):
        is_firm = habit.is_unbroken(at_least=_RULE) or (bool(careful) and len(habit.followers) >= max(careless, 1))
    else:
        is_firm = bool(careful) and habit.holds(at_least=_RULE)
    return LockRisk(Severity.MEDIUM if is_firm else Severity.LOW, related)


def _is_on_old_table(migration: Migration, step: MigrationStep) -> bool:
    return step.table not in migration.created_tables


def worst_lock(
    migration: Migration, steps: Iterable[MigrationStep], is_comparable: Callable[[Migration, MigrationStep], object]
) -> tuple[MigrationStep, LockRisk] | None:
    """The first of the riskiest steps: one finding makes the point for a migration."""
    firsts: dict[str, MigrationStep] = {}
    for step in steps:
        firsts.setdefault(step.table, step)
    risks = [(step, risk) for step in firsts.values() if (risk := _lock_risk(migration, step, is_comparable))]
    return max(risks, key=lambda placed: placed[1].severity, default=None)
