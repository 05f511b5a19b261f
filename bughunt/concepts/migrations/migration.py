"""One migration: its runner, its two directions, and whether a transaction holds it together."""

from __future__ import annotations

import posixpath
from functools import cached_property

from bughunt.concepts.migrations.code_steps import direction_function, steps_in_code
from bughunt.concepts.migrations.folders import files_in, home_of, is_down_file, is_placed_as_migration, is_sql
from bughunt.concepts.migrations.runners import NO_RUNNER, Runner, runner_by_file, runner_by_surroundings
from bughunt.concepts.migrations.sql_steps import steps_in_sql_file
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language, language_of
from bughunt.syntax import ir
from bughunt.syntax.sql.ddl_steps import MigrationStep

_CHEAP_SIGNS = ("igration", "def upgrade", "function up", "exports.up", "const up", "up(", "up:", "up (")
_NAMED_BLOCK = Pattern(r"(?:^|\n)--\s*(?:BLOCK\b|name:)")
_DOWN_MARKER = Pattern(
    r"(?:^|\n)[ \t]*--[ \t]*(?:migrate:|\+goose |\+migrate |-+ ?)?(?:down(?: migration)?|!downs)\b[^\n]{0,20}(?=\n|$)"
)
_DIRECTION = Pattern(r"(?:^|[-_.])(?:up|do|down|undo|rollback|revert)$")
_NUMBERED_SCRIPT = Pattern(r"\d+[-_].*\.sql")


class Migration:
    def __init__(self, repo: Repo, module: ir.Module, runner: Runner) -> None:
        self.repo = repo
        self.module = module
        self.path = module.path
        self.home = home_of(module.path)
        """The folder of its series."""
        self.runner = runner
        self.text = repo.text(module.path)

    @property
    def name(self) -> str:
        return self.path[len(self.home) :].lstrip("/").removesuffix("/migration.sql")

    @cached_property
    def steps(self) -> list[MigrationStep]:
        """What it does going up, in order."""
        if not is_sql(self.path):
            return steps_in_code(self.repo, self.module, self.runner, "up")
        return [step for step in steps_in_sql_file(self.repo, self.module) if step.node.start < self._down_starts]

    @cached_property
    def down(self) -> ir.Node | None:
        """The function, file or part of a file that undoes it."""
        if not is_sql(self.path):
            return direction_function(self.module, self.runner, "down")
        if self._down_starts < self.module.end:
            return self.module.spot(self._down_starts + 1, self.module.end)
        twins = (path for path in files_in(self.repo, self.home) if is_down_file(path))
        twin = next((path for path in twins if undone_by(path) == undone_by(self.path)), None)
        return self.repo.module(twin) if twin else None

    @cached_property
    def down_steps(self) -> list[MigrationStep]:
        if self.down is None:
            return []
        if not is_sql(self.path):
            return steps_in_code(self.repo, self.module, self.runner, "down")
        return [step for step in steps_in_sql_file(self.repo, self.down.module) if self.down.contains(step.node)]

    @cached_property
    def opts_out(self) -> bool:
        """Whether it asks its runner for no transaction."""
        return bool(self.runner.finds("opt_out", self.text))

    @cached_property
    def _down_starts(self) -> int:
        marker = _DOWN_MARKER.search(self.text)
        return len(self.text[: marker.start()].encode()) if marker else self.module.end


def undone_by(path: str) -> str:
    """What the names of an up file and its down file have in common."""
    folder, name = posixpath.split(path.lower())
    stem = _DIRECTION.regex.sub("", name.removesuffix(".sql"))
    return f"{folder}/{stem[1:].partition('__')[0] if stem[:1] in 'vu' and '__' in stem else stem}"


@memoised
def migration_at(repo: Repo, path: str) -> Migration | None:
    """None for any other file, and for a down file."""
    runner = _runner_of(repo, path) if path in repo else None
    module = repo.module(path) if runner else None
    return Migration(repo, module, runner) if module and runner else None


def is_migration(repo: Repo, path: str) -> bool:
    """Also true of a down file, and of the SQL or helpers kept among the migrations under a stamp."""
    return is_placed_as_migration(path) or _runner_of(repo, path) is not None


def migrations(repo: Repo, module: ir.Module) -> list[Migration]:
    migration = migration_at(repo, module.path)
    return [migration] if migration else []


@memoised
def _runner_of(repo: Repo, path: str) -> Runner | None:
    text, is_placed = repo.text(path), is_placed_as_migration(path)
    if not is_sql(path):
        if not is_placed and not any(sign in text for sign in _CHEAP_SIGNS):
            return None
        runner = runner_by_file(repo, path)
        return runner or (is_placed and _surrounding(repo, path, language_of(path))) or None
    if is_down_file(path) or _NAMED_BLOCK.search(text):
        return None
    if runner := runner_by_file(repo, path):
        return runner
    is_numbered = _NUMBERED_SCRIPT.fullmatch(posixpath.basename(path))
    return _surrounding(repo, path, Language.SQL) if is_placed or is_numbered else None


def _surrounding(repo: Repo, path: str, language: Language) -> Runner:
    return runner_by_surroundings(repo, home_of(path), language) or NO_RUNNER
