"""The application's queries and models that name a table or a column."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from bughunt.concepts.migrations.folders import OTHER_STORE, is_placed_as_migration
from bughunt.concepts.migrations.migration import is_migration, migration_at
from bughunt.concepts.migrations.sql_steps import steps_about
from bughunt.concepts.queries.finder import queries
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.statements import Statement, sql_statements
from bughunt.concepts.tables.table import Column, Table
from bughunt.facts.migrations.existing import names
from bughunt.facts.migrations.history import steps_of
from bughunt.facts.migrations.mentions import files_mentioning
from bughunt.facts.migrations.omissions import makes_tables_from_models
from bughunt.facts.schema.dialect import are_for_different_databases
from bughunt.facts.schema.lookup import SQL_BUILDERS, model_of_query
from bughunt.facts.schema.models import models_of_table
from bughunt.facts.schema.packages import package_root
from bughunt.facts.schema.relations import relation_of
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import MIGRATION_PATH, Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.ddl_steps import MigrationStep
from bughunt.syntax.sql.model import Expr, Select

_MAX_FILES = 40


def uses_of(repo: Repo, step: MigrationStep, path: str, *, with_model: bool = True) -> Iterator[Node]:
    """Of the step's column, or else its table: the model in the package of `path`, and then the queries."""
    table, column = step.table, step.name
    declaring = models_of_table(repo, table, package_root(repo, path))
    models = [each for each in declaring if not are_for_different_databases(repo, path, each.node.module.path)]
    if models and not column and makes_tables_from_models(repo, models[0]):
        return
    qualified = re.search(rf"""(?i)\b(?!public\b)(\w+)["`]?\.["`]?{re.escape(table)}\b""", step.sql)
    fields = [each for model in models for each in _stored_columns(model) if _is_same_column(each.name, column)]
    declared = [each.node for each in fields] if column else [model.node for model in models]
    yield from declared[:1] if with_model else ()
    attribute = column.removesuffix("_id") if any(model.library == "django" for model in models) else column
    owners = [table, *(model.model for model in models if column and not declared)]
    for module in _modules_naming(repo, attribute or table, owners):
        if module.language is Language.SQL and _builds(repo, module, table):
            continue
        for statement in sql_statements(repo, module):
            if all(
                names(statement.text, word) for word in (table, column or table, qualified[1] if qualified else table)
            ):
                yield from _in_statement(statement, table.lower(), column.lower())
        for query in (each for each in queries(repo, module) if each.sql is None):
            yield from _in_chain(repo, query, table, column, attribute)


def _is_same_column(declared: str, dropped: str) -> bool:
    """An unquoted name is folded to one case. Two mixed spellings are both quoted, and so are two columns."""
    is_folded = any(each.islower() or each.isupper() for each in (declared, dropped))
    return declared == dropped or (is_folded and declared.lower() == dropped.lower())


def _stored_columns(model: Table) -> list[Column]:
    """What a model inherits from one with a table of its own is kept in that table."""
    has_parent_table = model.is_open and model.node.is_python
    return [each for each in model.columns.values() if not has_parent_table or model.node.contains(each.node)]


def _builds(repo: Repo, script: ir.Module, table: str) -> bool:
    """A dump or a set-up script works on the table as it makes it."""
    return any(step.kind == "create_table" for step in steps_about(repo, script, table.lower()) if step.table == table)


def files_naming(repo: Repo, word: str, owners: list[str]) -> list[str]:
    """The application's files with the word and one of its owners. A migration runs in its own time."""
    mentioning = files_mentioning(repo, word)
    paths = (path for path in mentioning if not MIGRATION_PATH.search(path) and not OTHER_STORE.search(path))
    owned = (path for path in paths if any(names(repo.text(path), owner) for owner in owners))
    return list(
        islice(
            (path for path in owned if not is_migration(repo, path) and "migrate.up" not in repo.text(path)), _MAX_FILES
        )
    )


def _modules_naming(repo: Repo, word: str, owners: list[str]) -> Iterator[ir.Module]:
    return filter(None, map(repo.module, files_naming(repo, word, owners)))


def _in_statement(statement: Statement, table: str, column: str) -> Iterator[Node]:
    for select in statement.selects:
        if not column:
            yield from (statement.at(source) for source in select.sources if (source.table or "").lower() == table)
        for expr in (*select.exprs, *select.targets) if column else ():
            if expr.op == "column" and expr.name.lower() == column and _table_of(expr, select) == table:
                yield statement.at(expr)


def _table_of(column: Expr, select: Select) -> str:
    """Empty unless the statement alone settles it."""
    if column.qualifier:
        source = select.source_named(column.qualifier)
    elif column in select.targets:
        source = select.sources[0] if select.sources else None
    else:
        is_alias = any(output.name == column.name and output.expr is not column for output in select.outputs)
        source = select.sources[0] if len(select.sources) == 1 and not (is_alias or select.outer) else None
    return (source.table or "").lower() if source else ""


def _in_chain(repo: Repo, query: Query, table: str, column: str, attribute: str) -> Iterator[Node]:
    if query.library in SQL_BUILDERS:
        # A builder with no model names both in strings.
        if query.table == table and not (column and "join" in query.node.text.lower()):
            strings = (each for each in query.node.find(ir.Literal) if each.value in (column, f"{table}.{column}"))
            keys = (each for each in query.node.find(ir.Field) if each.key == column)
            yield from [*strings, *keys] if column else [query.node]
        return
    named = {each.column: each.node for each in query.order} | {each.column: each.node for each in query.filters}
    named.update(() if query.drops_unknown_keys else query.written.items())
    is_computed = query.has_step("annotate") or "annotate" in (query.node.function or query.node).text
    model = model_of_query(repo, query) if attribute in named and not is_computed else None
    if model and model.name == table and model.lacks(attribute) and not relation_of(repo, model, attribute):
        yield from [named[attribute]] if _is_own_column(query, model, attribute, named[attribute]) else []


def _is_own_column(query: Query, model: Table, attribute: str, clause: Node) -> bool:
    """A query with a join, or one that names another model, may mean that table's column of the same name."""
    owners = [each.lower() for each in re.findall(rf"(\w+)\.(?:c\.)?{re.escape(attribute)}\b", clause.text)]
    if model.model.lower() in owners or model.name.lower() in owners:
        return True
    is_joined = any("join" in step.call.name.lower() for step in query.steps)
    return not is_joined and not re.search(rf"\b[A-Z]\w*\.{re.escape(attribute)}\b", clause.text)


def users_of_lost_columns(repo: Repo, path: str) -> list[str]:
    """For a migration that is edited or removed, the files that name a column which it no longer adds."""
    old = migration_at(repo.before, path) if repo.before and is_placed_as_migration(path) else None
    if old is None or (repo.change and path in repo.change.renamed_from.values()):
        return []
    kept = {step.target for step in steps_of(repo, [path])}
    lost = [step for step in old.steps if step.kind == "add_column" and step.target not in kept]
    return [user for step in lost[:_MAX_FILES] for user in files_naming(repo, step.name, [step.table])]


def is_dropped_by_change(repo: Repo, table: str, column: str) -> bool:
    """Whether a migration that the change touches drops or renames the column, which has a finding of its own."""
    touched = [path for path in repo.change.touched if is_placed_as_migration(path)] if repo.change else []
    gone = (step for step in steps_of(repo, touched) if step.kind in ("drop_column", "rename_column"))
    return any(step.target.lower() == f"{table}.{column}".lower() for step in gone)
