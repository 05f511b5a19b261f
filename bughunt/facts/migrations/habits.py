"""What a project's earlier migrations usually do."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from bughunt.concepts.migrations.folders import migration_folders, series_in
from bughunt.concepts.migrations.migration import Migration, migration_at
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.history import paths_before, steps_of
from bughunt.facts.migrations.mentions import files_mentioning
from bughunt.facts.sight import is_small
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import size_of
from bughunt.syntax.sql.ddl_steps import MigrationStep

_RECENT_FILES = 40
_LEDGERS = ("schema_migrations", "applied_migrations", "schema_version", "migration_history", "user_version")
_WRITES_LEDGER = Pattern(r"\binto\W+\w*(?:migration|db_?version)")
_SETTLED_HISTORY = 10
_SETTLED_SIZE = 450
_FEW_FILES = 100
_UNREPEATABLE = 6


class Habit(NamedTuple):
    """The places that keep to a practice, oldest first, out of `total` that could."""

    followers: list[Node]
    total: int

    def holds(self, at_least: int) -> bool:
        """Whether four in five do."""
        return len(self.followers) >= at_least and 5 * len(self.followers) >= 4 * self.total

    def is_unbroken(self, at_least: int) -> bool:
        """Whether all do: then it is the project's rule, and not just its custom."""
        return len(self.followers) == self.total >= at_least

    @property
    def share(self) -> str:
        return f"{len(self.followers)} of the last {self.total}"

    @property
    def example(self) -> list[tuple[Node, str]]:
        return [(node, "the project's usual way") for node in self.followers[-1:]]


@memoised
def recent_migrations(repo: Repo, migration: Migration) -> list[Migration]:
    paths = paths_before(migration)[-_RECENT_FILES:]
    repo.snapshot.preload(paths)
    return [each for path in paths if (each := migration_at(repo, path))]


def is_young(migration: Migration) -> bool:
    return has_short_history(migration.repo, migration.home)


@memoised
def has_short_history(repo: Repo, *homes: str) -> bool:
    """Whether the migrations are too few and too short to show what the project never does.

    A history that has been squashed into a few long files is not short, nor is that of a project beyond a
    handful of files: more of it may be out of sight, or its first databases are still thrown away.
    """
    folders = migration_folders(repo) | {home: series_in(repo, home) for home in homes}
    paths = [path for each in folders.values() for path in each]
    if len(paths) >= _SETTLED_HISTORY or not is_small(repo):
        return False
    return sum(map(size_of, filter(None, map(repo.module, paths)))) < _SETTLED_SIZE


def is_small_project(repo: Repo) -> bool:
    return len(repo.paths(Language.PYTHON)) + len(repo.paths(Language.JAVASCRIPT)) <= _FEW_FILES


def habit_of(
    migration: Migration,
    is_comparable: Callable[[Migration, MigrationStep], object],
    follows: Callable[[Migration, MigrationStep], object],
) -> Habit:
    """Among the recent migrations' steps. In a long history a migration has one vote, however many steps it has."""
    votes: list[tuple[Migration, list[MigrationStep]]] = []
    for earlier in recent_migrations(migration.repo, migration):
        steps = [step for step in earlier.database_steps if is_comparable(earlier, step)]
        votes += [(earlier, [step]) for step in steps] if is_young(migration) else [(earlier, steps)] * bool(steps)
    kept = [steps[0].node for earlier, steps in votes if all(follows(earlier, step) for step in steps)]
    return Habit(kept, len(votes))


def runs_once(migration: Migration) -> bool:
    """Whether something evidently records which migrations have run.

    A home-made runner shows by its ledger, or by a long history that could not be played twice.
    """
    return bool(migration.runner.name) or _has_home_made_runner(migration.repo, migration.home)


@memoised
def _has_home_made_runner(repo: Repo, home: str) -> bool:
    steps = steps_of(repo, series_in(repo, home)[-_RECENT_FILES:])
    unguarded = {
        step.node.function or step.node.module
        for step in steps
        if step.kind in ("create_table", "add_column") and not is_guarded(step)
    }
    return len(unguarded) >= _UNREPEATABLE or _keeps_ledger(repo)


@memoised
def _keeps_ledger(repo: Repo) -> bool:
    texts = map(repo.text, files_mentioning(repo, "migrations"))
    return any(files_mentioning(repo, *_LEDGERS)) or any(map(_WRITES_LEDGER.search, texts))


def is_guarded(step: MigrationStep) -> bool:
    return "guarded" in step.traits or "inline" in step.traits
