"""Where a model and the migrations disagree in a way that makes its queries fail."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from bughunt.concepts.migrations.folders import is_placed_as_migration, migration_folders
from bughunt.concepts.tables.django import app_of
from bughunt.concepts.tables.reading import class_value
from bughunt.concepts.tables.table import Column, Table
from bughunt.core.naming import column_letters
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.history import paths_naming, steps_of, steps_on_table
from bughunt.facts.schema.migrated import migrated_table
from bughunt.facts.schema.models import models_in, models_of_table
from bughunt.facts.schema.packages import package_root
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir

_EMBEDDED = Pattern(r"@Column\(\s*\(?\w*\)?\s*=>")
_PEERS = 8


class Drift(NamedTuple):
    kind: Literal["table", "added", "removed", "nullable"]
    column: Column | None


def changed_models(repo: Repo, module: ir.Module) -> list[Table]:
    """On either side of a diff, the models whose columns differ or that lose a migration; in a scan, all of them."""
    models = _managed_models(repo, module)
    shapes = [_shape(table) for table in models_across(repo, module)] if models else []
    return [table for table in models if _shape(table) not in shapes or table.name in _left_behind(repo.after or repo)]


def models_left_behind(repo: Repo, path: str) -> list[str]:
    """For a migration that the change removes, the files of the models whose tables it shaped."""
    names = _shaped_by_removed(repo, path)[:_PEERS]
    return [each.node.module.path for name in names for each in models_of_table(repo, name, package_root(repo, path))]


@memoised
def _left_behind(repo: Repo) -> frozenset[str]:
    return frozenset(
        name for path in (repo.change.removed if repo.change else ()) for name in _shaped_by_removed(repo, path)
    )


def _shaped_by_removed(repo: Repo, path: str) -> list[str]:
    """None where the change also brings a migration, which may be a squash or take its place."""
    if not (repo.before and repo.change and path not in repo and is_placed_as_migration(path)):
        return []
    steps = [] if any(map(is_placed_as_migration, repo.change.touched)) else steps_of(repo.before, [path])
    return sorted({step.table for step in steps if step.kind in ("create_table", "add_column")})


def models_across(repo: Repo, module: ir.Module) -> list[Table]:
    """The file's models on the other side of the diff."""
    other, path = repo.before or repo.after, repo.change.old_path(module.path) if repo.change else module.path
    twin = other.module(path) if other and path else None
    return _managed_models(other, twin) if other and twin else []


def _managed_models(repo: Repo, module: ir.Module) -> list[Table]:
    return [table for table in models_in(repo, module) if table.name and not _is_unmanaged(repo, table)]


def _shape(table: Table) -> object:
    return table.name, {column.name: column.is_nullable for column in table.columns.values()}


def _is_unmanaged(repo: Repo, table: Table) -> bool:
    meta = class_value(repo, table.node, "Meta") if isinstance(table.node, ir.Class) else None
    is_view = table.node.module.source[max(table.node.start - 5, 0) : table.node.start] == b"view "
    if isinstance(table.node, ir.Class) and "__abstract__" in declared_members(table.node):
        return True
    return is_view or (isinstance(meta, ir.Class) and any(class_value(repo, meta, key) for key in ("managed", "proxy")))


def drift_of(repo: Repo, model: Table) -> list[Drift]:
    """Empty for a table that two files declare, as one of them may be unused."""
    drifts = list(_differences(repo, model))
    twins = models_of_table(repo, model.name, package_root(repo, model.node.module.path)) if drifts else []
    roots = [package_root(repo, each.node.module.path) for each in twins if each.node.module is not model.node.module]
    return [] if model.library != "django" and package_root(repo, model.node.module.path) in roots else drifts


def _differences(repo: Repo, model: Table) -> Iterator[Drift]:
    path = model.node.module.path
    stored = migrated_table(repo, model.name, path) if migration_folders(repo) else None
    if stored is None:
        yield from [Drift("table", None)] if _has_migrated_peers(repo, model) else []
        return
    if not stored.is_complete or stored.is_open or (model.is_open and model.node.is_python):
        return
    by_letters = {_letters(name): column for name, column in stored.columns.items()}
    for column in model.columns.values():
        found = by_letters.get(_letters(column.name))
        if (
            found is None
            and column.node is not model.node
            and _is_stored(model, column)
            and not _is_being_dropped(repo, model, column)
        ):
            yield Drift("added", column)
        elif (
            found
            and model.means_null(column)
            and found.is_nullable is False
            and not (found.has_default or column.has_default)
        ):
            yield Drift("nullable", column)
    declared = set(map(_letters, model.columns))
    for name, column in by_letters.items() if model.is_complete and not model.is_open else ():
        if name not in declared and column.is_nullable is False and not column.has_default:
            yield Drift("removed", column)


def _is_being_dropped(repo: Repo, model: Table, column: Column) -> bool:
    """Then the fault is in the migration that takes the column away."""
    steps = steps_on_table(repo, model.name, model.node.module.path)
    drops = (step for step in steps if step.kind in ("drop_column", "rename_column") and step.name == column.name)
    return any(repo.change is None or step.node.module.path in repo.change.touched for step in drops)


def _letters(name: str) -> str:
    """A link may also end in `Id`."""
    return column_letters(name).removesuffix("id")


def _is_stored(model: Table, column: Column) -> bool:
    """A Django field of a class that is not Django's own may have no column, and a Drizzle helper picks any name."""
    if model.library == "typeorm":
        return not _EMBEDDED.search(column.node.text)
    return model.library not in ("django", "drizzle") or column.is_nullable is not None


def _has_migrated_peers(repo: Repo, model: Table) -> bool:
    """Whether no migration so much as names the table, though they make the others that are declared beside it."""
    module, homes = model.node.module, list(migration_folders(repo))
    if not homes or any(
        paths_naming(repo, home, name) for home in homes for name in (model.name, model.model or model.name)
    ):
        return False
    if model.library == "django":
        return any(home.split("/")[-2:-1] == [app_of(module.path)] for home in homes)
    folder = module.path.rpartition("/")[0]
    siblings = (
        repo.module(path)
        for path in repo.paths(module.language)
        if path.rpartition("/")[0] == folder and path.endswith(module.path[-3:])
    )
    peers = (
        table
        for each in (module, *siblings)
        if each
        for table in models_in(repo, each)
        if table is not model and table.name
    )
    stored = [migrated_table(repo, peer.name, module.path) for peer in islice(peers, _PEERS)]
    return 2 * sum(bool(table and table.is_complete) for table in stored) > len(stored)
