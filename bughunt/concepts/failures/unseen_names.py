"""The ways in which a name reaches a file that does not bind it.

A model of the topic "names" lists the names that the `install` of some `installers` adds to the built-ins, and the
`injectors`: packages whose users have globals of their own. A call of one of the `class_makers` adds a class to the
module of the class that it serves, and names it after that one. The `tool_settings` are files that can declare
globals, and the `own_modules` are the runtime's.
"""

from __future__ import annotations

import posixpath
import re
import sys

from bughunt.concepts.browser import is_plainly_for_node, runs_in_browser
from bughunt.concepts.failures.python_version import seems_python_2
from bughunt.concepts.failures.unbound import scopes, unbound_in
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import libraries, names_listed
from bughunt.resolve.imports import imported_path
from bughunt.resolve.manifests import depends_on, folders_above
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import origin_of
from bughunt.resolve.variables import bound_by, variable_of
from bughunt.snapshots.search import words_in
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_STAR_DEPTH = 3
_FILES_COMPARED = 12
_CALLS_OF_A_HOST = 3
_MOST_NAMES = 4
"""A file that lacks more names than this gets them from whatever runs it."""
_OWN_NAMESPACE = Pattern(r"\b(globals|vars)\(\)|(flake8|ruff): ?noqa(?!:)|\bwith ?\(\w+\) ?\{|^\s*eval\(", re.MULTILINE)


@memoised
def may_come_from_elsewhere(repo: Repo, module: ir.Module, name: str) -> bool:
    if _may_be_starred(repo, module, name) or _has_unseen_names(repo, module):
        return True
    if module.is_python and (_is_a_submodule(repo, module, name) or is_made_by_a_library(repo, module, name)):
        return True
    if not (module.is_python or is_plainly_for_node(module) or _is_a_local_elsewhere(module, name)):
        return True  # A page's scripts and a bundler make globals.
    if not module.is_python and name[0].isupper() and module.holds(b" document.", b"(document.", b" window."):
        return True  # A browser has hundreds of classes.
    return _is_installed(repo, module, name) or _is_widely_lacked(repo, module, name)


def _is_a_submodule(repo: Repo, module: ir.Module, name: str) -> bool:
    """Importing it, from anywhere, binds its name in the package's `__init__`."""
    folder, file = posixpath.split(module.path)
    stem = posixpath.join(folder, name)
    return file == "__init__.py" and (f"{stem}.py" in repo or f"{stem}/__init__.py" in repo)


def is_made_by_a_library(repo: Repo, module: ir.Module, name: str) -> bool:
    """Such as the model that holds another's translations or history."""
    if not any(each.name in name for each in module.find(ir.Class)):
        return False
    makers = names_listed(repo, "names", "class_makers")
    endings = {maker.rpartition(".")[2] for maker in makers}
    calls = (call for call in module.find(ir.Call, deep=True) if call.name in endings)
    return any(origin_of(repo, call.callee) in makers for call in calls)


def may_have_leaked(repo: Repo, use: ir.Name) -> bool:
    """In Python 2, a list comprehension's variable outlives it."""
    lists = (each for each in use.scope.find(ir.Comprehension) if each.kind == "list" and each.end <= use.start)
    bindings = (bound for each in lists for loop in each.find(ir.Loop) for bound in bound_by(loop, loop.target))
    return any(dotted(each.target) == use.id for each in bindings) and seems_python_2(repo, use.module)


@memoised
def _has_unseen_names(repo: Repo, module: ir.Module) -> bool:
    if module.problem or _OWN_NAMESPACE.search(module.text):
        return True
    if module.is_python and any(dotted(call.callee) in ("exec", "execfile") for call in module.find(ir.Call)):
        return True
    if not module.is_python:
        injectors = names_listed(repo, "names", "injectors")
        if runs_in_browser(repo, module) or any(depends_on(repo, each, module.path) for each in injectors):
            return True
        if any(_is_a_hosts_object(repo, module, name) for name in sorted(_lacked_by(repo, module))[:_MOST_NAMES]):
            return True
    lacking = (name for name in _lacked_by(repo, module) if not _may_be_starred(repo, module, name))
    return len(list(lacking)) > _MOST_NAMES


def _is_a_hosts_object(repo: Repo, module: ir.Module, name: str) -> bool:
    """One whose methods the file calls again and again, though it is no package and the project never declares it."""
    word, before = re.escape(name), repo.before.text(module.path) if repo.before else ""
    if len(re.findall(rf"(?<![\w.$]){word}\.\w+\(", module.text)) < _CALLS_OF_A_HOST:
        return False
    if name in names_listed(repo, "names", "own_modules") or depends_on(repo, name.lower(), module.path):
        return False
    declared = re.compile(
        rf"\b(const|let|var|import|class|function|as)\s+(\{{[^}}]*)?{word}\b|[(,] ?{word}[,)].*(=>|\{{$)", re.M
    )
    return not any(map(declared.search, [before, *map(repo.text, repo.mentioning(name, module.language))]))


def _is_a_local_elsewhere(module: ir.Module, name: str) -> bool:
    return any(each.id == name and variable_of(each) for each in module.find(ir.Name, deep=True))


def _lacked_by(repo: Repo, module: ir.Module) -> set[str]:
    return {name.id for scope in scopes(repo, module) for name in unbound_in(repo, scope)}


def _may_be_starred(repo: Repo, module: ir.Module, name: str, depth: int = _STAR_DEPTH) -> bool:
    """Whether an `import *` leads out of the project, or to a file that has the word."""
    for star in module.find(ir.Import, deep=True) if module.is_python and module.holds(b"import *") else ():
        if star.local == "*":
            path = imported_path(repo, module, star.source)
            source = repo.module(path) if path and depth and not path.endswith("__init__.py") else None
            if source is None or _OWN_NAMESPACE.search(source.text) or name.encode() in words_in(source.source):
                return True
            if _may_be_starred(repo, source, name, depth - 1):
                return True
    return False


def _is_widely_lacked(repo: Repo, module: ir.Module, name: str) -> bool:
    """A Node package can set a global. One slip is seldom made in three files."""
    paths = [] if module.is_python else repo.mentioning(name, module.language)
    folders = set(folders_above(module.path))
    nearest = sorted(paths, key=lambda path: -len(folders.intersection(folders_above(path))))[:_FILES_COMPARED]
    return sum(name in _lacked_by(repo, each) for each in map(repo.module, nearest) if each) > 2


def _is_installed(repo: Repo, module: ir.Module, name: str) -> bool:
    """Whether some file of the project puts the name among the globals."""
    spelled, holders = re.escape(name), ["builtins", "__builtin__", "__builtins__"]
    if not module.is_python:
        holders = ["global", "globalThis", "window"]
    holder = "|".join(holders)
    setting = Pattern(rf"""\b({holder})(\.__dict__)?(\.|\[["']|, ?["']){spelled}(?![\w$])|assign\(({holder}),""")
    paths = (path for each in holders for path in repo.mentioning(each, module.language))
    if any(setting.search(text) for text in map(repo.text, paths) if name in text or "assign(" in text):
        return True
    if not module.is_python and (_is_leaked(repo, module, name) or _is_declared_to_tools(repo, module, name)):
        return True
    installers = (each.data.get("installers", {}) for each in libraries(repo, "names"))
    packages = (package for each in installers for package, names in each.items() if name in names)
    return any(".install(" in repo.text(path) for each in packages for path in repo.mentioning(each, module.language))


def _is_leaked(repo: Repo, module: ir.Module, name: str) -> bool:
    """A `require` that is assigned with no declaration makes a global."""
    written = f"{name} = require("
    return any(f"\n{written}" in f"\n{repo.text(path)}" for path in repo.mentioning(written, module.language))


def _is_declared_to_tools(repo: Repo, module: ir.Module, name: str) -> bool:
    """As a key in the settings of a linter or a bundler."""
    key = re.compile(rf"""(?<![\w.$]){re.escape(name)}["']?\s*:\s*(true|false|["']?(read|writ)|JSON\.stringify)""")
    files = names_listed(repo, "names", "tool_settings")
    return any(
        key.search(repo.text(posixpath.join(folder, each))) for folder in folders_above(module.path) for each in files
    )


def is_a_module(repo: Repo, module: ir.Module) -> bool:
    """Whether the file imports what it needs, as opposed to a fragment that is run inside something else."""
    if not (module.find(ir.Import) or module.holds(b"require(")):
        return False
    return all(
        isinstance(name.statement, ir.Function)  # In a decorator.
        or name.enclosing(ir.Class)
        or name.enclosing(ir.Catch)
        or name.id in sys.stdlib_module_names
        or _may_be_starred(repo, module, name.id)
        for name in unbound_in(repo, module)
    )
