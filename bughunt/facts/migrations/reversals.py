"""Whether migrations can be undone, and whether the project expects that."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.migrations.folders import is_sql, migration_folders
from bughunt.concepts.migrations.migration import Migration, migration_at
from bughunt.facts.migrations.habits import Habit, recent_migrations
from bughunt.facts.migrations.history import lowered_texts, paths_before
from bughunt.syntax import ir
from bughunt.syntax.shapes import is_null

_SAMPLE = 12


def irreversible_operations(migration: Migration) -> list[ir.Call]:
    """Django's `RunSQL` and `RunPython` with no reverse; every other operation undoes itself."""
    return [call for call, has_reverse in _hand_written(migration) if not has_reverse]


def _hand_written(migration: Migration) -> Iterator[tuple[ir.Call, bool]]:
    operations = migration.runner.facts.get("operations", {})
    for call in migration.module.find(ir.Call):
        roles = operations.get(call.name, ())
        if reverse := next((role for role in roles if role.startswith("reverse:")), None):
            given = call.argument(roles.index(reverse) - 1, reverse.partition(":")[2])
            yield call, given is not None and not is_null(given)


def down_habit(migration: Migration) -> Habit:
    """How many of the recent migrations that need a way back have one."""
    if migration.runner.name == "django":
        votes = [
            (call, has_reverse) for each in _with_hand_written(migration) for call, has_reverse in _hand_written(each)
        ]
        return Habit([call for call, has_reverse in votes if has_reverse], len(votes))
    recent = recent_migrations(migration.repo, migration)[-_SAMPLE:]
    alike = [each for each in recent if is_sql(each.path) == is_sql(migration.path) and each.changes_structure]
    return Habit([each.down for each in alike if each.down and each.down_steps], len(alike))


def _with_hand_written(migration: Migration) -> list[Migration]:
    """The latest from its own app, and from the project's other apps if those are few."""
    repo = migration.repo

    def latest(home: str, paths: list[str]) -> list[str]:
        texts = lowered_texts(repo, home)
        return [path for path in paths if any(word in texts.get(path, "") for word in ("runsql(", "runpython("))]

    paths = latest(migration.home, paths_before(migration))[-_SAMPLE:]
    for home, others in migration_folders(repo).items():
        if len(paths) < _SAMPLE and home != migration.home:
            paths = latest(home, others)[-3:] + paths
    return [each for path in paths if (each := migration_at(repo, path))]
