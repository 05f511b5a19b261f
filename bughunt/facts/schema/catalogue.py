"""Every table of a repository. Unlike the look-ups by name, this reads all of its models and migrations."""

from __future__ import annotations

from bughunt.concepts.migrations.folders import migration_folders, series_in
from bughunt.concepts.tables.table import Table
from bughunt.facts.migrations.history import steps_of
from bughunt.facts.schema.dumps import dumped_tables
from bughunt.facts.schema.lookup import with_migrations
from bughunt.facts.schema.migrated import migrated_table
from bughunt.facts.schema.models import all_models
from bughunt.facts.schema.packages import package_root
from bughunt.resolve.repo import Repo, memoised


@memoised
def all_tables(repo: Repo, only: str | None = None) -> list[Table]:
    """By package and name. `only` is a table's or a model's name, in any letter case."""
    tables: dict[tuple[str, str], Table] = {}
    for model in all_models(repo):
        if only is None or only.lower() in (model.name.lower(), model.model.lower()):
            tables.setdefault(_key(repo, model), with_migrations(repo, model))
    modelled, with_models = {name for _, name in tables}, {root for root, _ in tables}
    sources = [(name, path) for name, paths in dumped_tables(repo).items() for path in paths]
    for home in migration_folders(repo):
        steps = [] if only else steps_of(repo, series_in(repo, home))
        made = (
            step for step in steps if step.kind in ("create_table", "rename_table") and "temporary" not in step.traits
        )
        sources += [(name, f"{home}/") for name in ([only] if only else [step.new_name or step.table for step in made])]
    for name, path in sources:
        root = package_root(repo, path)
        # A package may keep the migrations for another's models.
        is_listed = (root, name.lower()) in tables or (name.lower() in modelled and root not in with_models)
        if not is_listed and (only or name).lower() == name.lower() and (table := migrated_table(repo, name, path)):
            tables.setdefault(_key(repo, table), table)
    return [tables[key] for key in sorted(tables)]


def _key(repo: Repo, table: Table) -> tuple[str, str]:
    return package_root(repo, table.node.module.path), table.name.lower()
