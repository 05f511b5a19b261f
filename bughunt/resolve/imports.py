"""Which file an import names."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bughunt.core.pattern import Pattern
from bughunt.models.library import by_package
from bughunt.resolve.manifests import depends_on, folders_above, json_file, json_object
from bughunt.resolve.repo import Repo, memoised, memoised_cyclic
from bughunt.snapshots.kinds import Language
from bughunt.syntax.ir import Module

_SCRIPT_ENDINGS = ("", ".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs")
_COMPILED_ENDING = Pattern(r"(\.d)?\.[cm]?[jt]sx?$")
_PROGRAM_FILES = ("main.py", "manage.py", "pyproject.toml", "requirements.txt")
_BUILD_FOLDER = Pattern(r"^(\./)?(dist|build|lib|out)/(src/)?")


def imported_path(repo: Repo, importer: Module, source: str) -> str | None:
    """None for a package from outside the repository, and for one that has a model."""
    find = _python_path if importer.language is Language.PYTHON else _script_path
    path = find(repo, importer.path.rpartition("/")[0], source)
    return None if path and _is_a_wrapper(repo, importer, source, path) else path


def _is_a_wrapper(repo: Repo, importer: Module, source: str, path: str) -> bool:
    """A file named after a published package: it imports that name itself, or lies too deep to be imported by it."""
    if "." in source or not f"/{path}".endswith(f"/{source}.py"):
        return False
    is_deep = any(f"{above}/__init__.py" in repo for above in folders_above(path))
    return path == importer.path or (is_deep and depends_on(repo, source, path))


def package_of(source: str, language: Language) -> str:
    """`django` for `django.db`, `@scope/name` for `@scope/name/part`."""
    if language is Language.PYTHON:
        return source.partition(".")[0]
    return "/".join(source.removeprefix("node:").split("/")[: 2 if source.startswith("@") else 1])


@memoised
def _python_path(repo: Repo, folder: str, source: str) -> str | None:
    name = source.lstrip(".")
    if dots := len(source) - len(name):
        roots = [posixpath.normpath(posixpath.join(folder, *[".."] * (dots - 1)))]
    else:
        roots = [root for root in folders_above(folder + "/") if not root or f"{root}/__init__.py" not in repo]
        roots += _package_roots(repo).get(name.partition(".")[0], ())
        roots += _program_roots(repo, folder) if "." in name else ()
    for root in roots:
        stem = posixpath.normpath(posixpath.join(root, *name.split(".")))
        for path in (f"{stem}/__init__.py".removeprefix("./"), f"{stem}.py"):
            if path in repo:
                return path
    return None


@memoised
def _program_roots(repo: Repo, folder: str) -> list[str]:
    """The folders above from which a program is started. Imports begin there, even if a stray `__init__.py` is too."""
    return [root for root in folders_above(folder + "/") if any(f"{root}/{name}" in repo for name in _PROGRAM_FILES)]


@memoised
def _package_roots(repo: Repo) -> dict[str, list[str]]:
    """For each top-level Python package with no model, the folders that hold one of that name."""
    roots = defaultdict(list)
    for marker in repo.named("__init__.py"):
        root, _, name = posixpath.dirname(marker).rpartition("/")
        if f"{root}/__init__.py" not in repo and (Language.PYTHON, name) not in by_package():
            roots[name].append(root)
    return roots


@memoised
def _script_path(repo: Repo, folder: str, source: str) -> str | None:
    return next(filter(None, (_script_at(repo, stem) for stem in _script_stems(repo, folder, source))), None)


def _script_stems(repo: Repo, folder: str, source: str) -> Iterator[str]:
    if source.startswith("."):
        yield posixpath.join(folder, source)
        return
    package = package_of(source, Language.JAVASCRIPT)
    if source.startswith("node:") or (Language.JAVASCRIPT, package) in by_package():
        return
    base, aliases = _nearest_aliases(repo, folder)
    yield from _mapped(aliases, source)
    if base is not None:
        yield posixpath.join(base, source)
    if package == "$lib":  # SvelteKit keeps this alias in a generated file.
        yield from (posixpath.join(above, "src", source[1:]) for above in folders_above(folder + "/"))
    if (home := _workspace_packages(repo).get(package)) is not None:
        manifest, inner = json_file(repo, posixpath.join(home, "package.json")), source[len(package) + 1 :]
        exports = {key: list(_strings(value)) for key, value in json_object(manifest, "exports").items()}
        entries = [*_mapped(exports, f"./{inner}" if inner else "."), inner or str(manifest.get("main", ""))]
        for entry in entries:
            unbuilt = _BUILD_FOLDER.regex.sub("", entry)
            yield from (posixpath.join(home, part) for part in (f"src/{unbuilt}", unbuilt, entry, f"lib/{unbuilt}"))


def _script_at(repo: Repo, stem: str) -> str | None:
    stem = posixpath.normpath(stem)
    for start in (stem, _COMPILED_ENDING.regex.sub("", stem), f"{stem}/index".removeprefix("./")):
        for ending in _SCRIPT_ENDINGS:
            if start + ending in repo:
                return start + ending
    return None


def _mapped(patterns: dict[str, list[str]], source: str) -> Iterator[str]:
    """Applies a table in the style of `paths` and `exports`, where `*` stands for the rest."""
    for pattern, targets in patterns.items():
        head, star, tail = pattern.partition("*")
        if source == pattern or (star and source.startswith(head) and source.endswith(tail)):
            yield from (target.replace("*", source[len(head) : len(source) - len(tail)]) for target in targets)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


Aliases = tuple[str | None, dict[str, list[str]]]


@memoised
def _nearest_aliases(repo: Repo, folder: str) -> Aliases:
    for above in folders_above(folder + "/"):
        for name in ("tsconfig.json", "jsconfig.json"):
            if (found := _aliases(repo, posixpath.join(above, name))) and found != (None, {}):
                return found
    return None, {}


@memoised_cyclic
def _aliases(repo: Repo, config_path: str) -> Aliases | None:
    """`baseUrl` and `paths`, from the root of the repository."""
    if config_path not in repo:
        return None
    config, folder = json_file(repo, config_path), posixpath.dirname(config_path)
    base: str | None = None
    paths: dict[str, list[str]] = {}
    for parent in _strings(config.get("extends")):
        parent_path = posixpath.normpath(posixpath.join(folder, parent.removesuffix(".json") + ".json"))
        base, paths = _aliases(repo, parent_path) or (base, paths)
    options = json_object(config, "compilerOptions")
    if isinstance(options.get("baseUrl"), str):
        base = posixpath.join(folder, options["baseUrl"])
    own = json_object(options, "paths").items()
    start = folder if base is None else base
    return base, {alias: [posixpath.join(start, to) for to in _strings(targets)] for alias, targets in own} or paths


@memoised
def _workspace_packages(repo: Repo) -> dict[str, str]:
    manifests = repo.named("package.json")
    repo.snapshot.preload(manifests)
    return {str(json_file(repo, path).get("name")): posixpath.dirname(path) for path in manifests}
