"""Whether migrations can be undone, and whether the project expects that."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.migrations.folders import is_sql, migration_folders, series_in
from bughunt.concepts.migrations.migration import Migration, migration_at
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import names
from bughunt.facts.migrations.habits import Habit, recent_migrations
from bughunt.facts.migrations.history import lowered_texts, paths_before, paths_naming
from bughunt.syntax import ir
from bughunt.syntax.shapes import is_null
from bughunt.syntax.sql.ddl_steps import MigrationStep

_SAMPLE = 12
_REASON = Pattern(r'#|//|/\*|--|"""')
_NO_REASON = Pattern(r'# ###.*|(#|//|--)\s*(todo|fixme)\b.*|"""Downgrade schema\."""')


def irreversible_operations(migration: Migration) -> list[ir.Call]:
    """Django's `RunSQL` and `RunPython` with no reverse; every other operation undoes itself."""
    return [call for call, has_reverse in _hand_written(migration) if not has_reverse]


def is_fragment(migration: Migration) -> bool:
    """One of several SQL files that a migration in code runs, as `1_a-01.up.sql` is of `1_a.js`."""
    scripts = (path for path in series_in(migration.repo, migration.home) if not is_sql(path))
    return is_sql(migration.path) and any(migration.path.startswith(path.rpartition(".")[0] + "-") for path in scripts)


def lacks_down(migration: Migration) -> bool:
    """Whether a change of structure has no down step, or an empty one that gives no reason."""
    down, changes = migration.down, [step for step in migration.steps if step.changes_structure]
    if migration.runner.name == "django" or not migration.changes_structure:
        return False
    if all(step.kind == "drop_key" and "index" in step.traits for step in changes):
        return False
    if down is None:
        return not migration.runner.fact("infers_down")
    is_revert = not {"revert", "rollback", "undo"}.isdisjoint(words(migration.name))
    if is_revert or all(step.kind in ("set_type", "redefine_column") for step in changes):
        return False  # An empty down step for a widened column is meant.
    is_explained = _REASON.search(_NO_REASON.regex.sub("", down.text.partition("\n")[2]))
    return not (migration.down_steps or is_explained or any((down.find(ir.Raise), down.find(ir.Call))))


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


def never_existed(migration: Migration, drop: MigrationStep) -> bool:
    """Whether the table or column of a down step's drop is named by nothing that runs before it."""
    down, source = migration.down, migration.module.source
    rest = source[: down.start] + source[down.end :] if down and down.module is migration.module else source
    earlier = set(paths_before(migration))
    return any(
        not names(rest.decode(errors="replace"), name)
        and earlier.isdisjoint(paths_naming(migration.repo, migration.home, name))
        for name in filter(None, (drop.table, drop.name))
    )
