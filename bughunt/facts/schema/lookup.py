"""Finds a table by its SQL name or by its model, and joins what models and migrations each know of it."""

from __future__ import annotations

from bughunt.concepts.queries.languages import is_other_language
from bughunt.concepts.queries.query import Query
from bughunt.concepts.tables.reading import last_name
from bughunt.concepts.tables.table import Column, Table
from bughunt.core.naming import words
from bughunt.facts.schema.migrated import migrated_table
from bughunt.facts.schema.models import model_named, models_of_table, table_of_model
from bughunt.facts.schema.packages import nearest, package_root
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir

SQL_BUILDERS = ("knex", "kysely")
"""They name tables and columns as SQL does."""
# Their migrations are generated from the models, and so add nothing to them.
_MODEL_FIRST = ("django", "prisma", "drizzle")
_DELETED_MARKS = ("deleted at", "deleted on", "date deleted", "is deleted", "deleted", "soft deleted", "discarded at")


@memoised
def table_named(repo: Repo, name: str, path: str) -> Table | None:
    """The table with this SQL name in the schema that serves the file at `path`; None if unknown."""
    name, root = name.rpartition(".")[2].strip('"`'), package_root(repo, path)
    migrated = None if depends_on(repo, "django", path) else migrated_table(repo, name, path)
    if migrated and migrated.is_complete and package_root(repo, migrated.node.module.path) == root:
        return migrated
    models = models_of_table(repo, name, root)
    # A proxy or a subclass shares its parent's table.
    distinct = {package_root(repo, each.node.module.path): each for each in reversed(models)}
    model = nearest(repo, distinct.values(), lambda table: table.node.module.path, path)
    if model and (package_root(repo, model.node.module.path) == root or not (migrated and migrated.is_complete)):
        return with_migrations(repo, model)
    return migrated or migrated_table(repo, name, path)


@memoised
def model_of_query(repo: Repo, query: Query) -> Table | None:
    """An ORM query's model as it declares itself, which costs no reading of migrations."""
    if query.sql is not None:
        return None
    table = table_of_model(repo, query.model) if query.model else None
    variable = variable_of(query.model) if query.model else None
    is_local = variable is not None and variable.scope is query.node.function and variable.name != "cls"
    is_by_name = query.library not in SQL_BUILDERS and not (is_local and query.node.is_python) and not _is_nested(query)
    return table or (model_named(repo, query.table, query.node.module.path) if query.table and is_by_name else None)


def _is_nested(query: Query) -> bool:
    """`User.Event` belongs to `User`, and is not whichever model is called `Event`."""
    owner = query.model.base if isinstance(query.model, ir.Member) and query.node.is_python else None
    return last_name(owner)[:1].isupper()


@memoised
def table_of(repo: Repo, query: Query) -> Table | None:
    """The query's main table, by its model or its SQL name."""
    if model := model_of_query(repo, query):
        return with_migrations(repo, model)
    if is_other_language(repo, query) or (query.model and isinstance(resolve(repo, query.model), ir.Class)):
        return None  # A model that cannot be read need not map the table of its name.
    is_sql_name = query.sql is not None or (query.library != "django" and not _is_nested(query))
    return table_named(repo, query.table, query.node.module.path) if query.table and is_sql_name else None


@memoised
def with_migrations(repo: Repo, model: Table) -> Table:
    """A model's table, with the keys, columns and nullability that only hand-written migrations state."""
    is_enough = model.library in _MODEL_FIRST or not model.name
    migrated = None if is_enough else migrated_table(repo, model.name, model.node.module.path)
    if migrated is None:
        return model
    table = model.copy()
    for column in migrated.columns.values():
        declared = table.column(column.name)
        if declared is None:
            table.add(column)
        elif column.is_nullable is not None and (migrated.is_complete or declared.is_nullable is None):
            table.add(
                declared._replace(
                    is_nullable=column.is_nullable, has_default=declared.has_default or column.has_default
                )
            )
    keys = {(index.columns, index.is_unique, index.is_partial) for index in table.indexes}
    table.indexes += [each for each in migrated.indexes if (each.columns, each.is_unique, each.is_partial) not in keys]
    referring = {key.columns for key in table.foreign_keys}
    table.foreign_keys += [key for key in migrated.foreign_keys if key.columns not in referring]
    return table


def soft_delete_column(table: Table) -> Column | None:
    """The column that marks a row as deleted, by the model's word or by convention."""
    if table.deleted_mark:
        return table.column(table.deleted_mark)
    return next((each for each in table.columns.values() if " ".join(words(each.name)) in _DELETED_MARKS), None)
