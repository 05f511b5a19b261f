"""Where a data migration leans on the application's models as they are today."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.migrations.folders import home_of, is_sql, migration_folders
from bughunt.concepts.migrations.migration import is_migration, migration_at
from bughunt.concepts.migrations.runners import TOPIC, runner_by_file
from bughunt.concepts.queries.finder import queries
from bughunt.concepts.queries.query import Query
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.habits import is_small_project, recent_migrations
from bughunt.facts.migrations.history import paths_naming
from bughunt.facts.schema.models import models_in
from bughunt.resolve.calls import libraries, names_listed
from bughunt.resolve.imports import imported_path
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import External, definition_of, lineage
from bughunt.resolve.variables import variable_named, variable_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, root_of

_MODEL_SOURCE = Pattern(r"(^|[./@])(models?|entit(y|ies))([./]|$)")
_ENTRY = Pattern(
    r"\bclass Migration\b|\bdef (up|(run_)?upgrade|forwards?|migrate)\(|\bup\s*[(:=,]|\bschema_editor\b"
    r"|\bexport default\b|\bmodule\.exports\s*="
)
_KEPT_COPY = Pattern(r"migrat|deprecated|frozen")
_CUSTOM = 3
_NAMES_ITS_COLUMNS = Pattern(
    r"\b(values|values_list|only|with_entities|load_only|(bulk_)?update|count|exists)\(|\b(attributes|select):"
)


class LiveUse(NamedTuple):
    node: Node
    model: str
    source: Node
    """The import."""
    is_row_schema: bool = False


def data_migrations(repo: Repo, module: ir.Module) -> list[ir.Module]:
    """The file, if it is a migration in code or a script that shares a migration's stamped name.

    A numbered job with nothing for a runner to call is neither, nor is a script that migrations only put in a queue:
    both run against the finished schema.
    """
    if module.language is Language.SQL:
        return []
    if migration := migration_at(repo, module.path):
        return [module] if runner_by_file(repo, module.path) or _ENTRY.search(migration.text) else []
    is_launched = not is_migration(repo, module.path) and _launchers(repo, module.path)
    return [module] if is_launched and not is_only_queued(repo, module.path) else []


def _launchers(repo: Repo, path: str) -> set[str]:
    """The other migrations that share or name a script's stamped name."""
    stem = posixpath.basename(path).partition(".")[0]
    folders = migration_folders(repo) if stem[:8].isdigit() and len(stem) >= 8 else {}
    namesakes = {each for paths in folders.values() for each in paths if f"/{stem}." in each}
    return namesakes.union(*(paths_naming(repo, home, stem) for home in folders if home != home_of(path))) - {path}


def is_only_queued(repo: Repo, path: str) -> bool:
    """Whether migrations put it in a queue and none waits for it."""
    launchers = _launchers(repo, path)
    return bool(launchers) and all("enqueue" in repo.text(each) for each in launchers)


def live_model_uses(repo: Repo, module: ir.Module) -> Iterator[LiveUse]:
    """Reads of whole rows through an imported model or row schema."""
    entries = {
        name
        for library in libraries(repo, TOPIC)
        if library.language is module.language
        for name in library.data.get("whole_rows", ())
    }
    for member in module.find(ir.Member, deep=True):
        model = dotted(member.base).replace(".unscoped()", "").rpartition(".")[2] if member.name in entries else ""
        if model and not _names_its_columns(member):
            source = _user_model_lookup(repo, member.base) or (model[0].isupper() and _model_import(repo, member.base))
            yield from [LiveUse(member, _own_name(model.removesuffix("()"), source), source)] if source else []
    for query in queries(repo, module):
        if query.sql is not None:
            yield from _row_schemas(repo, query)
        elif query.model and _reads_whole_rows(query) and (source := _model_import(repo, query.model)):
            yield LiveUse(query.node, dotted(query.model).rpartition(".")[2], source)


def is_reverse_only(node: Node) -> bool:
    function = _outermost_function(node)
    variable = variable_named(function.name, function) if function else None
    if variable is None or not variable.uses:
        return function is not None and function.name in ("down", "downgrade")
    runs = (call for call in node.module.find(ir.Call) if call.name == "RunPython")
    reverses = [call.argument(1, "reverse_code") for call in runs]
    return all(use in reverses for use in variable.uses)


def can_run(node: Node) -> bool:
    """False in a Django migration's function that nothing uses, or only as a field's default."""
    function = _outermost_function(node) if node.module.holds(b"migrations.Migration") else None
    variable = variable_named(function.name, function) if function else None
    return variable is None or any(
        not (isinstance(use.parent, ir.Field) and use.parent.key == "default") for use in variable.uses
    )


def _outermost_function(node: Node) -> ir.Function | None:
    return next((each for each in reversed(list(node.ancestors())) if isinstance(each, ir.Function)), None)


def is_live_model_customary(repo: Repo, module: ir.Module) -> bool:
    migration = migration_at(repo, module.path)
    earlier = recent_migrations(repo, migration) if migration else []
    return sum(any(live_model_uses(repo, each.module)) for each in earlier if not is_sql(each.path)) >= _CUSTOM


def _own_name(written: str, source: Node) -> str:
    """A model is often imported under another name, beside its historical twin."""
    return (
        source.member
        if isinstance(source, ir.Import) and source.local == written and source.member and source.is_python
        else written
    )


def _names_its_columns(entry: Node) -> bool:
    while isinstance(entry.parent, ir.Member) or (isinstance(entry.parent, ir.Call) and entry.parent.callee is entry):
        entry = entry.parent
    return bool(_NAMES_ITS_COLUMNS.search(entry.text))


def _reads_whole_rows(query: Query) -> bool:
    """For a model that is an argument, as in `session.query(User)`; `session.query(User.id)` reads one column."""
    model = query.model
    taker = model.parent if model else None
    is_argument = isinstance(taker, ir.Call) and model in taker.args and taker.name != "select_from"
    is_class = is_argument and dotted(model).rpartition(".")[2][:1].isupper() and query.library != "drizzle"
    return is_class and query.kind == "select" and query.rows != "count" and not _names_its_columns(query.node)


def _row_schemas(repo: Repo, query: Query) -> Iterator[LiveUse]:
    """A whole table's validator, such as `z.object({…})`, handed to a query."""
    for argument in query.params:
        source = _import_of(argument) if isinstance(argument, ir.Name) else None
        definition = definition_of(repo, argument) if source else None
        is_record = isinstance(definition, ir.Call) and definition.name in ("object", "strictObject")
        if source and definition and is_record and home_of(definition.module.path) != home_of(query.node.module.path):
            yield LiveUse(argument, argument.text, source, is_row_schema=True)


def _import_of(node: Node) -> Node | None:
    root = root_of(node)
    variable = variable_of(root) if isinstance(root, ir.Name) else None
    sites = [binding.site for binding in variable.own] if variable else []
    is_import = len(sites) == 1 and (isinstance(sites[0], ir.Import) or "require(" in sites[0].text)
    return sites[0] if is_import else None


def _user_model_lookup(repo: Repo, model: Node) -> Node | None:
    """Django's `get_user_model()`, which gives today's class as an import does."""
    call = definition_of(repo, model)
    return call if isinstance(call, ir.Call) and call.name == "get_user_model" and not call.args else None


def _model_import(repo: Repo, model: Node) -> Node | None:
    """The import that brings in a model from the application, and not from a copy kept among the migrations."""
    site = _import_of(model)
    if site is None:
        return None
    source = site.source if isinstance(site, ir.Import) else site.text.partition("require(")[2].strip("\"'`); ")
    written = f"{source}.{site.member}" if isinstance(site, ir.Import) and site.member else source
    path = imported_path(repo, model.module, source)
    if source.startswith("django.") or _KEPT_COPY.search(path or source) or _is_schemaless(repo, model):
        return None
    if (
        path is None
        and model.is_python
        and not is_small_project(repo)
        and not source.startswith(".")
        and not _is_own_package(repo, source)
    ):
        return None  # An installed package's tables are made by its own migrations.
    definition = definition_of(repo, model)
    if isinstance(definition, ir.Call) and definition.name == "model" and not models_in(repo, definition.module):
        return None  # Built by a library with no tables, such as a document store's.
    return site if _MODEL_SOURCE.search(written) or isinstance(definition, ir.Class) else None


def _is_schemaless(repo: Repo, model: Node) -> bool:
    """By a base from a document store or, where its bases cannot be followed, by a project with no other models."""
    stores = names_listed(repo, TOPIC, "schemaless")
    definition, path = definition_of(repo, model), model.module.path
    bases = lineage(repo, definition) if isinstance(definition, ir.Class) else []
    if any(isinstance(base, External) and base.name.partition(".")[0] in stores for base in bases):
        return True
    has_tables = model.module.holds(b"django", b"alembic", b"sqlalchemy")
    return model.is_python and not has_tables and any(depends_on(repo, package, path) for package in stores)


def _is_own_package(repo: Repo, source: str) -> bool:
    folder = f"/{source.partition('.')[0]}/"
    return any(folder in f"/{path}" for path in repo.paths(Language.PYTHON))
