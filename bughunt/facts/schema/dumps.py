"""Tables that are created outside migrations: in a schema dump, or by SQL that the application sends."""

from __future__ import annotations

from itertools import product

from bughunt.concepts.migrations.folders import is_down_file, is_sql, stamp_of
from bughunt.concepts.migrations.migration import is_migration
from bughunt.concepts.migrations.sql_steps import steps_about, steps_in_sql
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.packages import package_root
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.sql.ddl_steps import MigrationStep
from bughunt.syntax.sql.outline import HOLE

_CREATES = Pattern(
    r"""create\s+(?:\w+\s+){0,3}?(?:table|view)\s+(?:if\s+not\s+exists\s+)?(?:["`]?\w+["`]?\.)?["`\[]?(\w+)"""
)
_DEFINES = Pattern(r"\s*(?:--.*\s*)*(?:create|alter|drop|begin|pragma)\s")
_ADDS_KEY = Pattern(r"create\s+(unique\s+)?index|add\s+(constraint|primary|unique|foreign)")
_NUMBERED = Pattern(r"(^|/)\d[^/]*$")
_VARIANT = Pattern(r"\d|sqlite|mysql|postgres")
_RENAMES_TO = Pattern(r"\brename\s+to\W+(\w+)")
_SMALL_PROJECT = 100


def dumped_steps(repo: Repo, name: str, path: str) -> list[MigrationStep]:
    """The table's steps in the file that creates it: the nearest to `path`, then the newest."""
    files, home = dumped_tables(repo).get(name.lower(), []), package_root(repo, path)
    if not files and name.lower() in _created_in(repo, path) and not is_migration(repo, path):
        files = [path]
    if files and all(package_root(repo, each) != home for each in files):
        files = creators_in_package(repo, name, home) or files
    best = max(
        files,
        key=lambda each: (each == path, package_root(repo, each) == home, "sqlite" not in each, stamp_of(each)),
        default=None,
    )
    steps = steps_from(repo, best, name) if best else []
    if steps and best != path and any(_is_for_another_database(each, steps[0].node.module.path) for each in files):
        return [*steps, steps[0]._replace(kind="unread")]
    return steps


def _is_for_another_database(path: str, chosen: str) -> bool:
    """Two schema files in one folder, of which neither is a later version or another dialect's copy."""
    (folder, _, name), (home, _, own) = path.rpartition("/"), chosen.rpartition("/")
    return path != chosen and folder == home and is_sql(path) and not _VARIANT.search(f"{name} {own}")


def steps_from(repo: Repo, creator: str, name: str) -> list[MigrationStep]:
    """The table's steps in a file that creates it, and in the scripts that follow that one."""
    if (module := repo.module(creator)) is None:
        return []
    steps = _steps_on(repo, module, name.lower())
    if len({step.sql for step in steps if step.kind == "create_table"}) > 1:  # One name, in two namespaces.
        steps = [*steps, steps[0]._replace(kind="unread")]
    if later := _numbered_after(repo, creator):
        naming = (repo.module(each) for each in later if name.lower() in repo.text(each).lower())
        return [*steps, *(step for each in filter(None, naming) for step in _steps_on(repo, each, name.lower()))]
    if steps and name.lower() in _rebuilt_in(repo, creator.rpartition("/")[0]):
        steps = [*steps, steps[0]._replace(kind="unread")]
    beside = filter(None, map(repo.module, _key_files(repo, creator.rpartition("/")[0]))) if is_sql(creator) else ()
    added = (step for each in beside for step in _steps_on(repo, each, name.lower()))
    return [*steps, *(step for step in added if step.kind == "add_key")]


@memoised
def creators_in_package(repo: Repo, name: str, root: str) -> list[str]:
    """The package's code that creates the table itself, as an application with an embedded database does."""
    searches = product(("CREATE TABLE", "create table"), (Language.PYTHON, Language.JAVASCRIPT))
    sending = (path for each in searches for path in repo.mentioning(*each))
    own = (path for path in sending if package_root(repo, path) == root and not is_migration(repo, path))
    return [path for path in own if name.lower() in _created_in(repo, path)]


@memoised
def _numbered_after(repo: Repo, path: str) -> list[str]:
    """Numbered scripts are a history, whatever their folder is called: `db/0002.sql` alters what `db/0001.sql` made."""
    folder = path.rpartition("/")[0]
    beside = (each for each in repo.paths(Language.SQL) if each.rpartition("/")[0] == folder)
    series = sorted((each for each in beside if _NUMBERED.search(each) and not is_down_file(each)), key=stamp_of)
    return series[series.index(path) + 1 :] if path in series else []


@memoised
def _rebuilt_in(repo: Repo, folder: str) -> set[str]:
    """The tables that some script in the folder replaces with another, at a point that nothing tells."""
    paths = (path for path in repo.paths(Language.SQL) if path.rpartition("/")[0] == folder)
    return {name.lower() for path in paths for name in _RENAMES_TO.regex.findall(repo.text(path))}


@memoised
def _key_files(repo: Repo, folder: str) -> list[str]:
    """SQL files beside a dump that add keys and indexes, and create no table."""
    paths = (path for path in repo.paths(Language.SQL) if path.rpartition("/")[0] == folder)
    return [
        path
        for path in paths
        if not _created_in(repo, path) and _ADDS_KEY.search(repo.text(path)) and not is_migration(repo, path)
    ]


@memoised
def dumped_tables(repo: Repo) -> dict[str, list[str]]:
    """For each table, in lower case, the files that create it. Of a large project only the SQL files are read."""
    paths = [
        *repo.paths(Language.SQL),
        *(path for path in repo.paths(Language.TEXT) if ".sql." in path and is_sql(path)),
    ]
    for language in (Language.PYTHON, Language.JAVASCRIPT):
        paths += repo.paths(language) if len(repo.paths(language)) <= _SMALL_PROJECT else []
    repo.snapshot.preload(paths)
    tables: dict[str, list[str]] = {}
    for path in paths:
        names = _created_in(repo, path)
        for name in names if names and not is_migration(repo, path) else ():
            tables.setdefault(name, []).append(path)
    return tables


@memoised
def _created_in(repo: Repo, path: str) -> list[str]:
    text = repo.text(path).lower()
    return list(dict.fromkeys(_CREATES.regex.findall(text))) if "create" in text else []


@memoised
def _steps_on(repo: Repo, module: ir.Module, table: str) -> list[MigrationStep]:
    steps = steps_about(repo, module, table) if is_sql(module.path) else _steps_in_strings(repo, module)
    # Outside a migration, a drop only clears the way or cleans up.
    return [step for step in steps if step.table.lower() == table and step.kind != "drop_table"]


@memoised
def _steps_in_strings(repo: Repo, module: ir.Module) -> list[MigrationStep]:
    strings: list[ir.Literal | ir.Template] = [
        *module.find(ir.Literal, deep=True),
        *module.find(ir.Template, deep=True),
    ]
    scripts = [(_text(node), node) for node in sorted(strings, key=lambda node: node.start)]
    return [step for script, node in scripts if _DEFINES.match(script) for step in steps_in_sql(script, node)]


def _text(node: ir.Literal | ir.Template) -> str:
    if isinstance(node, ir.Literal):
        return node.value if isinstance(node.value, str) else ""
    return "".join(part if isinstance(part, str) else HOLE for part in node.parts)
