"""One migration: its runner, its two directions, and whether a transaction holds it together."""

from __future__ import annotations

import posixpath
from functools import cached_property
from itertools import groupby, islice, takewhile

from bughunt.concepts.migrations.code_steps import direction_function, steps_in_code
from bughunt.concepts.migrations.folders import (
    OTHER_STORE,
    files_in,
    home_of,
    is_down_file,
    is_numbered_script,
    is_placed_as_migration,
    is_sql,
    series_in,
)
from bughunt.concepts.migrations.runners import NO_RUNNER, Runner, runner_by_file, runner_by_surroundings
from bughunt.concepts.migrations.sql_steps import steps_about, steps_in_sql_file
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Seam
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.snapshots.kinds import Language, language_of
from bughunt.snapshots.path_limits import PathLimits
from bughunt.syntax import ir
from bughunt.syntax.sql.ddl_steps import MigrationStep

_CHEAP_SIGNS = ("class Migration(", "MigrationInterface", "def upgrade", "exports.up", " up(", " up:", " up =", " up (")
_SCRIPT_PATH = Pattern(r"(^|/)(migrations?/|(\w+[-_])?migrat(e|ion))[^/]*$")
_DDL = Pattern(r"""["'`]\s*(alter|create|drop)\s+(unique\s+)?(table|index)\s""")
_NEAR_STEPS = 1000
_INSERTS = 5
_NAMED_BLOCK = Pattern(r"(?:^|\n)--\s*(?:BLOCK\b|name:)")
_DOWN_MARKER = Pattern(
    r"(?:^|\n)[ \t]*--[ \t]*(?:migrate:|\+goose |\+migrate |-+ ?)?"
    r"(?:down(?: migration)?|!downs)(?: \w+:\w+)?[ \t-]*(?=\n|$)"
)
_DIRECTION = Pattern(r"(?:^|[-_.])(?:up|do|down|undo|rollback|revert)$")

PlacedStep = tuple["Migration", MigrationStep]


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

    def steps_near(self, table: str) -> list[MigrationStep]:
        """Of its steps, at least those on the table. The others are left unread where that is safe."""
        if not is_sql(self.path) or "rename" in self.text.lower():
            return self.steps
        return [step for step in steps_about(self.repo, self.module, table) if step.node.start < self._down_starts]

    @cached_property
    def down(self) -> ir.Node | None:
        """The function, file or part of a file that undoes it."""
        if not is_sql(self.path):
            return direction_function(self.module, self.runner, "down")
        if self._down_starts < self.module.end:
            return self.module.spot(self._down_starts + 1, self.module.end)
        twin = _down_files(self.repo, self.home).get(_stem(self.path))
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
    def database_steps(self) -> list[MigrationStep]:
        """The steps that reach the database. A run of inserts into one table is known by its first few."""
        steps = (step for step in self.steps if "state_only" not in step.traits)
        runs = groupby(steps, key=lambda step: step.table if step.kind == "insert" else None)
        return [step for table, run in runs for step in (run if table is None else islice(run, _INSERTS))]

    @property
    def changes_structure(self) -> bool:
        """Adding an enum value does not count, as no statement can take it back."""
        return any(step.changes_structure and step.kind != "add_enum_value" for step in self.steps)

    @property
    def is_stamped(self) -> bool:
        """Whether its name or its parent settles when it runs."""
        return self.name.lstrip("vV")[:1].isdigit() or bool(self.runner.fact("fork"))

    @property
    def has_ordered_steps(self) -> bool:
        """False for code whose runner is not known, as neither is the order in which its functions are called."""
        return bool(self.runner.name) or is_sql(self.path)

    @cached_property
    def created_tables(self) -> frozenset[str]:
        return frozenset(step.table for step in self.steps if step.kind == "create_table")

    @cached_property
    def _places(self) -> dict[int, int]:
        return {id(step): place for place, step in enumerate(self.database_steps)}

    def before(self, step: MigrationStep) -> list[MigrationStep]:
        """The nearest steps before one of `database_steps`."""
        place = self._places[id(step)]
        return self.database_steps[max(0, place - _NEAR_STEPS) : place]

    def before_on(self, step: MigrationStep, table: str) -> list[MigrationStep]:
        """Of the steps before, at least those that concern the table."""
        if self._places_by_table is None:
            return self.before(step)
        places = sorted({*self._places_by_table.get(table.lower(), ()), *self._places_by_table.get("", ())})
        return [self.database_steps[place] for place in places if place < self._places[id(step)]][-_NEAR_STEPS:]

    @cached_property
    def _places_by_table(self) -> dict[str, list[int]] | None:
        """None where a rename makes names unreliable."""
        places: dict[str, list[int]] = {}
        for place, step in enumerate(self.database_steps):
            if step.kind == "rename_table":
                return None
            places.setdefault(step.table.lower(), []).append(place)
        return places

    def after(self, step: MigrationStep) -> list[MigrationStep]:
        place = self._places[id(step)] + 1
        return self.database_steps[place : place + _NEAR_STEPS]

    def in_transaction(self, step: MigrationStep) -> bool | None:
        """None when the file opens none itself and its runner is not known."""
        if "autocommit" in step.traits:
            return False
        if mark := next(
            (each for each in reversed(self.before_on(step, "")) if each.kind in ("begin", "commit")), None
        ):
            return mark.kind == "begin"
        manner = self.runner.transaction
        if self.opts_out:
            manner = self.runner.fact("opted_out") if is_sql(self.path) else ""
        if manner == "implicit":
            return len(self.module.body.statements) > 1
        return manner in ("each", "all") if self.runner.transaction else None

    def rest_of_transaction(self, step: MigrationStep) -> list[MigrationStep]:
        """The later steps that run before the step is committed."""
        if not self.in_transaction(step):
            return []
        return list(takewhile(lambda each: each.kind != "commit" and "autocommit" not in each.traits, self.after(step)))

    def code_of(self, script: MigrationStep) -> ir.Node:
        """The function that a "script" step is handed, or else the step's own call."""
        given = script.node.argument(0, "code") if isinstance(script.node, ir.Call) else None
        code = definition_of(self.repo, given) if given else None
        return code if isinstance(code, ir.Function) else script.node

    @cached_property
    def _down_starts(self) -> int:
        marker = _DOWN_MARKER.search(self.text)
        return len(self.text[: marker.start()].encode()) if marker else self.module.end


@memoised
def _down_files(repo: Repo, home: str) -> dict[str, str]:
    return {_stem(path): path for path in reversed(files_in(repo, home)) if is_down_file(path)}


def _stem(path: str) -> str:
    """What the names of an up file and its down file have in common."""
    folder, name = posixpath.split(path.lower())
    stem = _DIRECTION.regex.sub("", name.removesuffix(".sql"))
    return f"{folder}/{stem[1:].partition('__')[0] if stem[:1] in 'vu' and '__' in stem else stem}"


@memoised
def migration_at(repo: Repo, path: str) -> Migration | None:
    """None for any other file, for a down file, and for code that holds the text of a migration."""
    runner = _runner_of(repo, path) if path in repo else None
    module = repo.module(path) if runner else None
    if module is None or runner is None:
        return None
    is_quoted = runner.name == "django" and not any(each.name == "Migration" for each in module.find(ir.Class))
    return None if is_quoted else Migration(repo, module, runner)


def is_migration(repo: Repo, path: str) -> bool:
    """Also true of a down file, and of the SQL or helpers kept among the migrations under a stamp."""
    return _is_placed(repo, path) or _runner_of(repo, path) is not None


def _is_placed(repo: Repo, path: str) -> bool:
    listed = repo.settings.seam_paths.get(Seam.MIGRATIONS)
    return is_placed_as_migration(path) or bool(listed and path in PathLimits(listed))


def migrations(repo: Repo, module: ir.Module) -> list[Migration]:
    migration = migration_at(repo, module.path)
    return [migration] if migration else []


def up_file_of(repo: Repo, path: str) -> list[str]:
    """For a down file, even a removed one, the migration that it undoes."""
    paths = series_in(repo, home_of(path)) if is_down_file(path) else []
    return [each for each in paths if _stem(each) == _stem(path)]


def database_steps(repo: Repo, module: ir.Module) -> list[PlacedStep]:
    """A finder of each up step, with its migration."""
    return [(migration, step) for migration in migrations(repo, module) for step in migration.database_steps]


@memoised
def _runner_of(repo: Repo, path: str) -> Runner | None:
    text, is_placed = repo.text(path), _is_placed(repo, path)
    if not is_sql(path):
        # A script such as `migrate.py` is a migration only if it holds DDL.
        is_placed = is_placed or bool("migrat" in path.lower() and _SCRIPT_PATH.search(path) and _DDL.search(text))
        if not is_placed and not any(sign in text for sign in _CHEAP_SIGNS):
            return None
        return runner_by_file(repo, path) or (_surrounding(repo, path, language_of(path)) if is_placed else None)
    if is_down_file(path) or OTHER_STORE.search(path) or _NAMED_BLOCK.search(text):
        return None
    if runner := runner_by_file(repo, path):
        return runner
    return _surrounding(repo, path, Language.SQL) if is_placed or is_numbered_script(path) else None


def _surrounding(repo: Repo, path: str, language: Language) -> Runner:
    return runner_by_surroundings(repo, home_of(path), language) or NO_RUNNER
