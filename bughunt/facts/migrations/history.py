"""One table's steps, from a history of which only the files that name the table are parsed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from bughunt.concepts.migrations.django import own_tables
from bughunt.concepts.migrations.folders import (
    files_in,
    is_down_file,
    is_sql,
    migration_folders,
    positions_in,
    series_in,
)
from bughunt.concepts.migrations.migration import Migration, migration_at
from bughunt.concepts.migrations.parents import app_of
from bughunt.concepts.migrations.sql_steps import may_change
from bughunt.facts.schema.packages import package_root
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax.sql.ddl_steps import MigrationStep


def steps_on_table(repo: Repo, table: str, path: str) -> list[MigrationStep]:
    """Every up step on the table that ends up with this name, oldest first, for the code at `path`.

    Steps from before a `rename_table` bear the old name. A `drop_key` or `rename_key` of one of its indexes may
    have no `table`. The package of `path` answers if its migrations know the table; else the nearest one that does.
    """
    found = {home: steps for home in migration_folders(repo) if (steps := steps_in_series(repo, home, table))}
    if not found:
        return []
    nearest = max(found, key=lambda home: (_shared_depth(package_root(repo, home + "/"), path), len(found[home])))
    series = [
        steps for home, steps in found.items() if package_root(repo, home + "/") == package_root(repo, nearest + "/")
    ]
    series.sort(key=lambda steps: not any(step.kind == "create_table" for step in steps))
    return [step for steps in series for step in steps]


@memoised
def steps_in_series(repo: Repo, home: str, table: str) -> list[MigrationStep]:
    """A series that never changes the table is not put in order, which means reading each file's parents."""
    return _lineage(repo, home, _placed_series(repo, home), table) if _paths_changing(repo, home, table.lower()) else []


@memoised
def _placed_series(repo: Repo, home: str) -> list[str]:
    """Numbered scripts in a folder of another name are too loose a history to build a schema from."""
    placed = set(migration_folders(repo)[home])
    return [path for path in series_in(repo, home) if path in placed]


def steps_before(migration: Migration, table: str) -> list[MigrationStep]:
    """The table's steps in the earlier migrations of the series."""
    return _steps_before(migration.repo, migration, table)


@memoised
def _steps_before(repo: Repo, migration: Migration, table: str) -> list[MigrationStep]:
    return _lineage(repo, migration.home, paths_before(migration), table)


def paths_before(migration: Migration) -> list[str]:
    position = positions_in(migration.repo, migration.home).get(migration.path, 0)
    return series_in(migration.repo, migration.home)[:position]


def paths_after(migration: Migration) -> list[str]:
    position = positions_in(migration.repo, migration.home).get(migration.path)
    return [] if position is None else series_in(migration.repo, migration.home)[position + 1 :]


def steps_of(repo: Repo, paths: Iterable[str]) -> list[MigrationStep]:
    return [step for path in paths if (migration := migration_at(repo, path)) for step in migration.steps]


@memoised
def paths_naming(repo: Repo, home: str, name: str) -> frozenset[str]:
    """The files of a series that hold the name, in any letter case. Django's name a table by its model."""
    name, app, texts = name.lower(), app_of(home).lower() + "_", lowered_texts(repo, home)
    models = [model for model, table in own_tables(repo, home).items() if table.lower() == name]
    models = models or ([name.removeprefix(app)] if name.startswith(app) else [])
    holders = {path for word in (name, *models) for path, text in texts.items() if word in text}
    if not holders:
        return frozenset()
    whole = rf"{re.escape(name)}(?<!\w{re.escape(name)})(?!\w)"
    pattern = re.compile("|".join([whole, *(rf"""["']{re.escape(model)}["']""" for model in models)]))
    return frozenset(path for path in holders if pattern.search(texts[path]))


@memoised
def lowered_texts(repo: Repo, home: str) -> dict[str, str]:
    """Of the up migrations, in no order that matters."""
    paths = [path for path in files_in(repo, home) if not is_down_file(path)]
    repo.snapshot.preload(paths)
    return {path: repo.text(path).lower() for path in paths}


def _lineage(repo: Repo, home: str, paths: Sequence[str], table: str) -> list[MigrationStep]:
    """Walks back in time, taking the table's earlier name at each rename."""
    name, steps = table.lower(), []
    if paths and not paths[-1][len(home) :].lstrip("/vV")[:1].isdigit() and is_sql(paths[-1]):
        # Unstamped files run in an order that is kept elsewhere, but a table is made before it is changed.
        naming = [path for path in paths if path in paths_naming(repo, home, name)]
        paths = sorted(naming, key=lambda path: not any(each.kind == "create_table" for each in steps_of(repo, [path])))
    changing = _paths_changing(repo, home, name)
    for position, path in reversed(list(enumerate(paths))):
        migration = migration_at(repo, path) if path in changing else None
        for step in reversed(migration.steps_near(name) if migration else []):
            if step.kind == "rename_table" and step.new_name.lower() == name:
                name = step.table.lower()
                changing = _paths_changing(repo, home, name)
            if step.kind == "unread" and not step.table:
                step = step._replace(table=name)  # The file names the table, so this step may well be about it.
            if step.table.lower() == name:
                steps.append((position, step))
    steps.reverse()
    loose = _index_steps(repo, home, paths, {step.name for _, step in steps if step.kind == "add_key" and step.name})
    # Where a file also drops an index, the order of all its steps is needed.
    orders = {
        position: {step.node: order for order, step in enumerate(steps_of(repo, [paths[position]]))}
        for position, _ in loose
    }
    merged = sorted(steps + loose, key=lambda each: (each[0], orders.get(each[0], {}).get(each[1].node, 0)))
    return [step for _, step in merged]


@memoised
def _paths_changing(repo: Repo, home: str, table: str) -> frozenset[str]:
    """Less the files that only refer to the table."""
    texts = lowered_texts(repo, home)
    naming = paths_naming(repo, home, table)
    return frozenset(path for path in naming if "class migration(" in texts[path] or may_change(texts[path], table))


def _index_steps(repo: Repo, home: str, paths: Sequence[str], names: set[str]) -> list[tuple[int, MigrationStep]]:
    """DROP INDEX and ALTER INDEX do not name the table."""
    if not names:
        return []
    found, texts, dropping = [], lowered_texts(repo, home), _dropping_indexes(repo, home)
    for position, path in enumerate(paths):
        if path in dropping and any(name.lower() in texts[path] for name in names):
            for step in steps_of(repo, [path]):
                if step.kind in ("drop_key", "rename_key") and not step.table and step.name in names:
                    found.append((position, step))
                    names = names | {step.new_name or step.name}
    return found


@memoised
def _dropping_indexes(repo: Repo, home: str) -> frozenset[str]:
    pattern = re.compile(r"drop[\s_]*index|alter\s+index")
    return frozenset(
        path for path, text in lowered_texts(repo, home).items() if "index" in text and pattern.search(text)
    )


def _shared_depth(package: str, path: str) -> int:
    return len(package) + 1 if path.startswith(package + "/") else 0
