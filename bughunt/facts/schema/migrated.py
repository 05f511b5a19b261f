"""Tables as migrations and schema dumps leave them."""

from __future__ import annotations

from bughunt.concepts.migrations.folders import home_of, series_in
from bughunt.concepts.migrations.migration import migration_at
from bughunt.concepts.tables.table import ForeignKey, Table
from bughunt.facts.migrations.history import (
    lowered_texts,
    paths_before,
    paths_naming,
    steps_before,
    steps_of,
    steps_on_table,
)
from bughunt.facts.schema.dumps import creators_in_package, dumped_steps, steps_from
from bughunt.facts.schema.folding import folded, renamed
from bughunt.facts.schema.packages import package_root
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax.sql.ddl_steps import MigrationStep

_OTHER_DIALECTS = (".sqlite", ".mysql")


def migrated_table(repo: Repo, name: str, path: str) -> Table | None:
    """The table after every migration; None if they do not know it, or have dropped or renamed it."""
    root = package_root(repo, path)
    table = _in_package(repo, name, root)
    is_of_inner_package = table and not root and package_root(repo, table.node.module.path)
    if is_of_inner_package and (creators := creators_in_package(repo, name, root)):
        return folded(steps_from(repo, creators[0], name))
    return table or (None if steps_on_table(repo, name, path) else folded(dumped_steps(repo, name, path)))


@memoised
def _in_package(repo: Repo, name: str, root: str) -> Table | None:
    path = f"{root}/".lstrip("/")
    steps = steps_on_table(repo, name, path)
    homes = dict.fromkeys(home_of(step.node.module.path) for step in steps)
    return (
        _played(repo, name, path, steps, [each for home in homes for each in series_in(repo, home)]) if steps else None
    )


@memoised
def table_before(repo: Repo, name: str, migration_path: str) -> Table | None:
    """The table as it stands just before a migration runs; None if the earlier ones do not know it."""
    migration = migration_at(repo, migration_path)
    steps = steps_before(migration, name) if migration else []
    return _played(repo, name, migration_path, steps, paths_before(migration)) if migration and steps else None


def _played(repo: Repo, name: str, path: str, steps: list[MigrationStep], series: list[str]) -> Table | None:
    if any(step.kind == "rename_table" and step.node.module.path.endswith(_OTHER_DIALECTS) for step in steps):
        # SQLite's way of rebuilding a table under a passing name is not the table's history.
        naming = (each for each in series if each in paths_naming(repo, home_of(each), name))
        shared = steps_of(repo, (each for each in naming if not each.endswith(_OTHER_DIALECTS)))
        steps = [step for step in shared if step.table.lower() == name.lower()] or steps
    is_created = any(step.kind in ("create_table", "create_view") for step in steps)
    if not is_created or _release_of(steps[0]):
        dump = dumped_steps(repo, name, path) or dumped_steps(repo, steps[0].table, path)
        # A dump kept in a release's folder stands for every migration up to that release.
        if dump and (release := _release_of(dump[0])):
            steps = [*dump, *(step for step in steps if not 0 < _release_of(step) <= release)]
        elif not is_created:
            steps = [*dump, *steps]
    # Where a history has a file for each database, one line of it is played.
    if any(step.node.module.path.endswith(".postgres") for step in steps):
        steps = [step for step in steps if not step.node.module.path.endswith(_OTHER_DIALECTS)]
    table = folded(steps)
    if table is None or table.name.lower() != name.lower():
        return None
    # Nothing says in which order two folders that both create the table run.
    table.is_complete &= (
        len(
            {
                home_of(step.node.module.path)
                for step in steps
                if step.kind == "create_table" and step.node.module.path in series
            }
        )
        < 2
    )
    homes = {home_of(step.node.module.path) for step in steps}
    table.is_complete &= not any(_has_unreadable_file(repo, home) for home in homes)
    table.foreign_keys = [key for each in table.foreign_keys if (key := _retargeted(repo, each, series))]
    return table


@memoised
def _has_unreadable_file(repo: Repo, home: str) -> bool:
    """One that is too large, or not UTF-8, may alter any table."""
    return any(not text and repo.module(path) is None for path, text in lowered_texts(repo, home).items())


def _release_of(step: MigrationStep) -> int:
    """The number that names its file's folder; 0 if there is none."""
    folder = step.node.module.path.rpartition("/")[0].rpartition("/")[2]
    return int(folder) if folder.isdecimal() else 0


def _retargeted(repo: Repo, key: ForeignKey, series: list[str]) -> ForeignKey | None:
    """Follows later renames of what a key refers to; None if that table is dropped."""
    made, original = key.node.module.path, key.target
    home = home_of(made)
    is_dropped = False
    for path in series[series.index(made) :] if made in series else ():
        if path not in _reshaping(repo, home) or path not in paths_naming(repo, home, key.target):
            continue
        for step in steps_of(repo, [path]):
            if path == made and step.node.start < key.node.start:
                continue
            if original in (
                step.table if step.kind == "create_table" else "",
                step.new_name if step.kind == "rename_table" else "",
            ):
                key, is_dropped = key._replace(target=original), False  # The table is rebuilt under its old name.
            elif step.table == key.target and step.kind == "rename_table":
                key = key._replace(target=step.new_name)
            elif step.table == key.target and step.kind == "rename_column":
                key = key._replace(target_columns=renamed(key.target_columns, step.name, step.new_name))
            elif step.table == key.target and step.kind == "drop_table":
                is_dropped = True
    return None if is_dropped else key


@memoised
def _reshaping(repo: Repo, home: str) -> frozenset[str]:
    texts = ((path, repo.text(path).lower()) for path in series_in(repo, home))
    return frozenset(path for path, text in texts if "rename" in text or "drop table" in text)
