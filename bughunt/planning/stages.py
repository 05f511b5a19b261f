"""The repository as each phase leaves it: the plan's snippets laid over it, in memory."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from bughunt.api.migrations import MigrationStep, is_sql, migration_at, migration_folders
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.packages import package_root
from bughunt.planning.plan import Phase
from bughunt.planning.snippets import Snippet
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import MIGRATION_PATH
from bughunt.syntax import ir

_DDL = Pattern(r"\b(?:(?:create|alter|drop)\s+(?:unique\s+)?(?:table|index|type|view)|truncate)\b")
_MIGRATES = Pattern(
    r"\bdef upgrade\(|\(migrations\.Migration\)|\bMigrationInterface\b|\b(?:function |exports\.|async )up\b"
)
_LAST_STAMP = "9" * 14


class Code(NamedTuple):
    """A snippet as a module of `repo`, which is the repository as the snippet's phase leaves it."""

    snippet: Snippet
    repo: Repo
    module: ir.Module

    @property
    def phase(self) -> Phase:
        return self.snippet.phase

    @property
    def steps(self) -> list[MigrationStep]:
        migration = migration_at(self.repo, self.module.path)
        return migration.steps if migration else []


def staged(base: Repo, snippets: Sequence[Snippet], locate: Callable[[str], str | None]) -> Iterator[Code]:
    """Phases that leave the schema alone share one Repo with the phase before them."""
    starts = sorted({0, *(each.phase.order for each in snippets if _is_migration(each))})
    snapshot = base.snapshot
    for start, end in pairwise([*starts, 1 << 30]):
        placed: dict[str, Snippet] = {}
        for number, snippet in enumerate(snippets):
            if start <= snippet.phase.order < end:
                path = _path_of(base, snippet, number, locate(snippet.target) or snippet.target)
                is_taken = path in placed or path in snapshot.files
                placed[_beside(path, number, snippet.suffix) if is_taken else path] = snippet
        snapshot = snapshot.edited({path: each.source.encode(errors="replace") for path, each in placed.items()})
        repo = Repo(snapshot, base.settings, base.cache, before=base)
        yield from (Code(each, repo, module) for path, each in placed.items() if (module := repo.module(path)))


def schema_home(base: Repo) -> str:
    """The folder with most migrations; empty if there is none."""
    folders = migration_folders(base)
    return max(folders, key=lambda home: len(folders[home]), default="")


def _is_migration(snippet: Snippet) -> bool:
    if snippet.suffix != "sql":
        return bool(_MIGRATES.search(snippet.source)) and not snippet.is_test
    return bool(_DDL.search(snippet.source) or MIGRATION_PATH.search(snippet.target))


def _path_of(base: Repo, snippet: Snippet, number: int, target: str) -> str:
    if _is_migration(snippet):
        home = schema_home(base)
        if not (home and snippet.suffix == "sql" and is_sql(migration_folders(base)[home][-1])):
            home = posixpath.join(package_root(base, f"{home}/"), "zz_migrations")
        return f"{home}/{_LAST_STAMP}{number:04}_planned.{snippet.suffix}"
    if target and not snippet.offset and target.endswith(f".{snippet.suffix}"):
        return target
    return _beside(
        target or posixpath.join(package_root(base, f"{schema_home(base)}/"), "plan"), number, snippet.suffix
    )


def _beside(path: str, number: int, suffix: str) -> str:
    return posixpath.join(posixpath.dirname(path), f"planned_{number}.{suffix}")
