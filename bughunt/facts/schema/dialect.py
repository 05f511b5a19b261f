"""Which database a file's queries run on."""

from __future__ import annotations

import posixpath
import re

from bughunt.core.pattern import Pattern
from bughunt.facts.schema.models import prisma_files
from bughunt.facts.schema.packages import package_root
from bughunt.resolve.calls import imported_packages, libraries
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language, is_code

_SAMPLED_FILES = 12


@memoised
def dialect_of(repo: Repo, path: str) -> str | None:
    """One of "postgres", "sqlite" and "mysql"; None if unknown, or if the project runs on several."""
    found = dialects_of(repo, path)
    return next(iter(found)) if len(found) == 1 else None


def dialects_of(repo: Repo, path: str) -> set[str]:
    """All that the file may run on."""
    if stated := repo.settings.at(path).dialect:
        return {stated}
    return _named_by_path(repo, path) or _imported(repo, path) or _of_package(repo, package_root(repo, path))


def are_for_different_databases(repo: Repo, *paths: str) -> bool:
    """By their names or a Prisma schema's provider, as in a project that keeps a schema and a history for each."""
    named = [
        _matching(repo, "path", f"/{path.replace('-', '/')}")
        or (_matching(repo, "configuration", repo.text(path)) if path.endswith(".prisma") else set())
        for path in paths
    ]
    return all(named) and not set.intersection(*named)


@memoised
def _signs(repo: Repo, kind: str) -> dict[str, Pattern]:
    return {
        each.name: Pattern(each.data[kind], re.IGNORECASE) for each in libraries(repo, "dialects") if kind in each.data
    }


def _matching(repo: Repo, kind: str, text: str) -> set[str]:
    return {dialect for dialect, sign in _signs(repo, kind).items() if sign.search(text)}


def _named_by_path(repo: Repo, path: str) -> set[str]:
    return _matching(repo, "path", path) if ".sql" in path else set()


def _imported(repo: Repo, path: str) -> set[str]:
    module = repo.module(path) if is_code(path) else None
    if module is None or module.language is Language.SQL:
        return set()
    packages = imported_packages(repo, module)
    return {
        each.name
        for each in libraries(repo, "dialects")
        if any(name in packages for name in each.data[module.language])
    }


@memoised
def _of_package(repo: Repo, root: str) -> set[str]:
    """Configuration speaks first, then the drivers that are installed, then the SQL that is written."""
    inside = f"{root}/" if root else ""
    names = ("drizzle.config.ts", "drizzle.config.js", "knexfile.js", "knexfile.ts", "settings.py", "alembic.ini")
    files = [*prisma_files(repo), *(path for name in names for path in repo.named(name))]
    own = [path for path in files if path.startswith(inside)]
    if configured := {dialect for path in own for dialect in _matching(repo, "configuration", repo.text(path))}:
        return configured
    probes = {Language.PYTHON: posixpath.join(root, "file.py"), Language.JAVASCRIPT: posixpath.join(root, "file.js")}
    installed = {
        each.name
        for each in libraries(repo, "dialects")
        for language, probe in probes.items()
        if any(depends_on(repo, name, probe) for name in each.data[language])
    }
    if len(installed) == 1:
        return installed | _only_for_another(repo, inside)
    scripts = [path for path in repo.paths(Language.SQL) if path.startswith(inside)]
    sample = scripts[:: len(scripts) // _SAMPLED_FILES + 1]
    repo.snapshot.preload(sample)
    written = {dialect for path in sample for dialect in _matching(repo, "syntax", repo.text(path))}
    if written and not installed:
        return written
    return installed or (_of_package(repo, package_root(repo, root)) if root else set())


def _only_for_another(repo: Repo, inside: str) -> set[str]:
    """Python needs no package for SQLite, so files such as `schema.sql.sqlite` are the sign that it is used too."""
    variants = (path for path in repo.paths(Language.TEXT) if ".sql." in path and path.startswith(inside))
    return {dialect for path in variants for dialect in _named_by_path(repo, path)}
