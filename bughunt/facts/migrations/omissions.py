"""Whether a model that disagrees with the migrations shows a forgotten migration, and not one that we misread."""

from __future__ import annotations

import posixpath

from bughunt.concepts.migrations.code_steps import TABLE_DDL
from bughunt.concepts.migrations.folders import is_placed_as_migration
from bughunt.concepts.migrations.migration import is_migration
from bughunt.concepts.tables.reading import snake_case
from bughunt.concepts.tables.table import Table
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.deploys import syncs_on_deploy
from bughunt.facts.migrations.existing import names
from bughunt.facts.migrations.habits import has_short_history
from bughunt.facts.migrations.mentions import files_mentioning
from bughunt.facts.schema.drift import Drift, drift_of, models_across
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import MIGRATION_PATH
from bughunt.syntax import ir

_SET_APART = Pattern(r"@@schema|@@?ignore|\b(?:select|insert|synchronize):\s*false|\bcolumn_property\b|@VirtualColumn")
_GENERATE_FROM_MODELS = ("django", "prisma", "drizzle", "sqlalchemy", "typeorm")
"""Whose migrations are written from the models. Sequelize's models also have virtual columns, and are often synced."""
_PEERS = 8


def is_forgotten(repo: Repo, model: Table, drift: Drift) -> bool:
    """A long history must have kept in step, and no script that we may have misread may name it."""
    column = drift.column
    if column is None and makes_tables_from_models(repo, model):
        return False
    if syncs_on_deploy(repo, model.library):
        return False
    if has_short_history(repo):
        return True
    if model.library not in _GENERATE_FROM_MODELS or not _is_plainly_declared(model, drift) or _is_draft(repo, model):
        return False
    old = sorted(
        models_across(repo, model.node.module) if repo.before else (), key=lambda each: each.name != model.name
    )
    if repo.before and any(drift_of(repo.before, each) for each in old[:_PEERS]):
        return False
    owners = {model.name, model.model or model.name}
    words = {column.name, column.attribute, snake_case(column.name)} if column else owners
    naming = [path for path in schema_scripts(repo, words) if any(names(repo.text(path), each) for each in owners)]
    if repo.change:
        # What is merged has been read, and agreed with the model.
        naming = [path for path in naming if path in repo.change.touched or not is_placed_as_migration(path)]
    if naming or column is None or drift.kind == "added":
        return not naming
    # The migrations have always named this column, so only the change itself can show what was left out.
    was = old[0].column(column.name) if old and old[0].name == model.name else None
    if was is None:
        return False
    return was.is_nullable is False and (drift.kind == "nullable" or not names(model.node.text, was.attribute))


def _is_draft(repo: Repo, model: Table) -> bool:
    """A class that no other code names is never queried. Django and Prisma take in every model unasked."""
    module = model.node.module
    if model.library in ("django", "prisma") or not model.model or _is_used_at_home(model):
        return False
    stem = posixpath.splitext(module.path)[0].rpartition("/")[2]
    word = model.model if module.is_python or stem == "index" else stem
    return all(path == module.path for path in repo.mentioning(word, module.language))


def _is_used_at_home(model: Table) -> bool:
    uses = (each for each in model.node.module.find(ir.Name, deep=True) if each.id == model.model)
    return any(not model.node.contains(each) for each in uses)


def _is_plainly_declared(model: Table, drift: Drift) -> bool:
    """In the model's own body, and as something that the ORM reads from the usual schema."""
    if drift.kind not in ("added", "table"):
        return True
    columns = [drift.column] if drift.column else model.columns.values()
    own = (each.node for each in columns if model.node.contains(each.node) and not isinstance(each.node, ir.Function))
    return any(own) and not _SET_APART.search((drift.column.node if drift.column else model.node).text)


def makes_tables_from_models(repo: Repo, model: Table) -> bool:
    return bool(repo.mentioning("create_all", model.node.module.language))


def schema_scripts(repo: Repo, words: set[str]) -> list[str]:
    """The migrations, and any other files with DDL, that hold one of the words."""
    paths = set(files_mentioning(repo, *words, *(word.removesuffix("_id") for word in words)))
    return [
        path
        for path in paths
        if MIGRATION_PATH.search(path) or is_migration(repo, path) or TABLE_DDL.search(repo.text(path))
    ]
