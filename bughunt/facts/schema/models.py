"""Finds ORM models: by an expression that names one, by name, and by their table's name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from bughunt.concepts.tables.declared import candidates_in, table_declared_by
from bughunt.concepts.tables.prisma import prisma_models, prisma_table, prisma_table_name
from bughunt.concepts.tables.reading import last_name, returned_by
from bughunt.concepts.tables.table import Table
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.packages import nearest, package_root
from bughunt.resolve.calls import libraries
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import Instance, definition_of, resolve
from bughunt.resolve.variables import top_level
from bughunt.snapshots.kinds import MIGRATION_PATH, Language, language_of
from bughunt.snapshots.search import WordSearch
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_MODEL_PATH = Pattern(r"model|entit|schema|(^|/)(db|database|tables|orm)[/.]")
_DECLARES = ("__tablename__", "Column(", "Table(", ".define(", ".init(", "@Entity", "@Table", "Field(")
_DECLARES_IN_DJANGO = Pattern(r"models\.\w*(Model|Field|Key)\b", re.NOFLAG)
_PAST_SCHEMA = Pattern(r"(^|/)migrations/\d[^/]*/")
"""Early versions of Prisma Migrate keep a copy of the schema with each migration."""
_SMALL_PROJECT = 200
_CODE = (Language.PYTHON, Language.JAVASCRIPT)


@memoised
def table_of_model(repo: Repo, node: Node) -> Table | None:
    """The table of the model that an expression names or is a row of, as the model alone declares it."""
    if isinstance(node, ir.Function):
        named = returned_by(node)
        return table_of_model(repo, named) if named else None
    value = resolve(repo, node)
    definition = value.of if isinstance(value, Instance) else value if isinstance(value, ir.Class) else None
    return table_declared_by(repo, definition or definition_of(repo, node))


@memoised
def model_named(repo: Repo, name: str, path: str) -> Table | None:
    """The model with this name that is nearest to `path`. Prisma's may start in lower case, as its client has it."""
    language = language_of(path)
    if language is not Language.PYTHON and (table := _prisma_named(repo, name, path)):
        return table
    if language not in _CODE:
        return None
    here = repo.module(path)
    variable = top_level(here, name) if here else None
    if variable and variable.uses and (imported := table_of_model(repo, variable.uses[0])):
        return imported
    declaration = f"class {name}" if language is Language.PYTHON else name
    for modules in modules_mentioning(repo, declaration, language, path):
        tables = (
            table_declared_by(repo, each)
            for module in modules
            for each in candidates_in(repo, module)
            if name in _names_of(each)
        )
        if found := [table for table in tables if table]:
            return nearest(repo, found, _path_of, path)
    return None


def _names_of(candidate: ir.Class | ir.Call) -> tuple[object, ...]:
    if isinstance(candidate, ir.Class):
        return (candidate.name,)
    variable = candidate.parent.target if isinstance(candidate.parent, ir.Assign) else None
    return last_name(variable), last_name(candidate.argument(0))


@memoised
def models_of_table(repo: Repo, name: str, root: str) -> list[Table]:
    """The models whose table has this SQL name. `root` is the package that asks."""
    blocks = (block for models in prisma_schemas(repo) for block in models.values())
    found = [_prisma(repo, block) for block in blocks if prisma_table_name(block).lower() == name.lower()]
    # A derived name, such as `shop_orderline` or `order_lines`, is written nowhere, but ends like its class's.
    stem = name.lower().replace("_", "").removesuffix("s").removesuffix("ie").removesuffix("e")
    for language in () if found else _CODE:
        for path in model_paths(repo, language, root):
            text = repo.text(path)
            is_named = name in text or any(_could_name(stem, each) for each in _class_names(text))
            module = repo.module(path) if is_named else None
            for each in candidates_in(repo, module) if module else ():
                if name in each.text or any(_could_name(stem, str(written)) for written in _names_of(each)):
                    table = table_declared_by(repo, each)
                    found += [table] if table and table.name.lower() == name.lower() else []
    return found


_CLASS_NAME = Pattern(r"""(?:\bclass\s+|\.define\(\s*["'])(\w+)""")


@cache
def _class_names(text: str) -> list[str]:
    return _CLASS_NAME.regex.findall(text)


def _could_name(stem: str, model: str) -> bool:
    return bool(model) and stem.endswith(model.lower().removesuffix("s").removesuffix("y").removesuffix("e") or "?")


@memoised
def models_in(repo: Repo, module: ir.Module) -> list[Table]:
    if module.path.endswith(".prisma"):
        return (
            [_prisma(repo, block) for block in prisma_models(module).values()]
            if module.path in prisma_files(repo)
            else []
        )
    candidates = candidates_in(repo, module) if module.language in _CODE and _declares(repo, module.path) else []
    return [table for each in candidates if (table := table_declared_by(repo, each))]


def all_models(repo: Repo) -> list[Table]:
    paths = [*prisma_files(repo), *(path for language in _CODE for path in _declaring(repo, repo.paths(language)))]
    return [
        table for module in filter(None, map(repo.module, paths)) for table in models_in(repo, module) if table.name
    ]


def modules_mentioning(
    repo: Repo, word: str, language: Language, path: str, part: str = ""
) -> Iterator[list[ir.Module]]:
    """Files that hold models and the word, in rounds of rising cost: `path`, the likely places, then everywhere.

    They must also hold `part`, in any letter case.
    """

    def parsed(paths: list[str]) -> list[ir.Module]:
        return list(
            filter(
                None, map(repo.module, _declaring(repo, [each for each in paths if part in repo.text(each).lower()]))
            )
        )

    yield parsed([path])
    yield parsed(_likely_search(repo, language).paths_with(word))
    if _may_have_models(repo, language, package_root(repo, path)):
        yield parsed(repo.mentioning(word, language))


@memoised
def model_paths(repo: Repo, language: Language, root: str) -> list[str]:
    """The files that seem to declare models. A large project with no ORM is not read for them."""
    if not _may_have_models(repo, language, root):
        return []
    paths = repo.paths(language)
    repo.snapshot.preload(paths := paths if len(paths) <= _SMALL_PROJECT else _likely_paths(repo, language))
    return _declaring(repo, paths)


def _may_have_models(repo: Repo, language: Language, root: str) -> bool:
    packages = (name for each in libraries(repo, "tables") if each.language is language for name in each.packages)
    probe = f"{root}/file.{'py' if language is Language.PYTHON else 'js'}".lstrip("/")
    return len(repo.paths(language)) <= _SMALL_PROJECT or any(depends_on(repo, name, probe) for name in packages)


@memoised
def _likely_paths(repo: Repo, language: Language) -> list[str]:
    return list(filter(_is_placed_as_model, repo.paths(language)))


@cache
def _is_placed_as_model(path: str) -> bool:
    return bool(_MODEL_PATH.search(path)) and not MIGRATION_PATH.search(path)


@memoised
def _likely_search(repo: Repo, language: Language) -> WordSearch:
    return WordSearch(repo.snapshot, _likely_paths(repo, language))


def _declaring(repo: Repo, paths: list[str]) -> list[str]:
    return [path for path in paths if _declares(repo, path)]


@memoised
def _declares(repo: Repo, path: str) -> bool:
    is_migration = MIGRATION_PATH.search(path) and not _MODEL_PATH.search(path.rpartition("/")[2][:6])
    text = "" if is_migration else repo.text(path)
    return any(mark in text for mark in _DECLARES) or bool(_DECLARES_IN_DJANGO.search(text))


@memoised
def prisma_files(repo: Repo) -> list[str]:
    return [path for path in repo.paths(Language.TEXT) if path.endswith(".prisma") and not _PAST_SCHEMA.search(path)]


@memoised
def prisma_schemas(repo: Repo) -> list[dict[str, Node]]:
    """Each schema's models by name. A folder's files make one schema, but one that repeats a model is its own."""
    schemas: dict[str, dict[str, Node]] = {}
    for module in filter(None, map(repo.module, prisma_files(repo))):
        head, marker, _ = module.path.rpartition("prisma/")
        folder, models = head + marker or module.path.rpartition("/")[0], prisma_models(module)
        is_variant = not schemas.get(folder, {}).keys().isdisjoint(models)
        schemas.setdefault(module.path if is_variant else folder, {}).update(models)
    return list(schemas.values())


@memoised
def _prisma(repo: Repo, block: Node) -> Table:
    schema = next((models for models in prisma_schemas(repo) if block in models.values()), None)
    return prisma_table(block, schema or prisma_models(block.module))


def _prisma_named(repo: Repo, name: str, path: str) -> Table | None:
    blocks = (models.get(name) or models.get(name[:1].upper() + name[1:]) for models in prisma_schemas(repo))
    block = nearest(repo, filter(None, blocks), lambda each: each.module.path, path)
    return _prisma(repo, block) if block else None


def _path_of(table: Table) -> str:
    return table.node.module.path
