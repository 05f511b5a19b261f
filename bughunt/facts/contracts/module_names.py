"""What one of the project's modules or packages surely does not offer."""

from __future__ import annotations

import posixpath
import re
import sys

from bughunt.concepts.failures.unseen_names import is_made_by_a_library
from bughunt.core.pattern import Pattern
from bughunt.facts.contracts.classes import listed
from bughunt.facts.liveness.wiring import is_wired
from bughunt.resolve.imports import imported_path
from bughunt.resolve.manifests import depends_on, folders_above, shares_namespace
from bughunt.resolve.members import commonjs_value, exported
from bughunt.resolve.repo import Repo, memoised, memoised_cyclic
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_OPEN_MODULE = Pattern(
    r"__getattr__|\b(globals|locals|vars)\(\)|sys\.modules|\bexec\(|__path__|@.*global_enum"
    r"|exports\[|\((module\.)?exports\b|= (module\.)?exports\b|\bthis\.\w+ = (async )?function"
)
_OPEN_PACKAGE = Pattern(r"__path__|sys\.(modules|meta_path)|declare_namespace")
_ADD_ONS = ("plugins", "extensions", "addons", "ee", "enterprise", "generated")
_UNTYPED = (".py", ".js", ".mjs", ".cjs", ".jsx")


def is_untyped(path: str) -> bool:
    """TypeScript's compiler reports what is missing."""
    return path.endswith(_UNTYPED)


def stem_of(module: ir.Module) -> str:
    return module.path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]


def lacking_source(repo: Repo, site: ir.Import) -> ir.Module | None:
    """The project's module that an import names, if it lacks the member."""
    name = site.member
    if name is None or name == "default" or not (site.is_python or site.source.startswith(".")):
        return None
    path = imported_path(repo, site.module, site.source)
    if path is None or _is_plainly_defined(repo, path, name) or may_be_a_library(repo, site):
        return None
    source = repo.module(path)
    return source if source and module_lacks(repo, source, name) else None


def lacking_package(repo: Repo, site: ir.Import) -> tuple[ir.Module, str] | None:
    """The project's package, and its missing part. Of the names that a scope imports from it, the first counts."""
    parent, name = site.source, ""
    while parent.strip(".") and not imported_path(repo, site.module, parent):
        name = parent.rpartition(".")[2]
        parent = parent.removesuffix(name)
        parent = parent.removesuffix(".") if parent.strip(".") else parent
    path = imported_path(repo, site.module, parent) if parent and name.isidentifier() else None
    package = repo.module(path) if path and path.endswith("__init__.py") else None
    if package is None or _OPEN_PACKAGE.search(package.text) or may_be_a_library(repo, site):
        return None
    if site.enclosing(ir.If) or site.enclosing(ir.Try):
        return None  # The module is optional.
    first = next(each for each in site.scope.find(ir.Import) if each.source == site.source)
    return (package, name) if site is first and not _may_be_a_submodule(repo, package, name) else None


def _is_plainly_defined(repo: Repo, path: str, name: str) -> bool:
    """Spares parsing the file."""
    forms = ("\ndef {}(", "\nasync def {}(", "\nclass {}(", "\nclass {}:", "\n{} = ", "\nexport const {} ")
    text = repo.text(path)
    return any(form.format(name) in text for form in forms) or _is_submodule(repo, path, name)


def _is_submodule(repo: Repo, path: str, name: str) -> bool:
    stem = path.removesuffix("__init__.py") + name
    return f"{stem}.py" in repo or f"{stem}/__init__.py" in repo


def may_be_a_library(repo: Repo, site: ir.Import) -> bool:
    """A file such as `celery.py` need not be on the path, so `import celery` near it may mean the published package."""
    package, importer = site.source.partition(".")[0], site.module
    top = imported_path(repo, importer, package) if site.is_python and package else None
    if top is None:
        return False
    if package in listed(repo, "name_a_folder"):
        return True
    folder = top.removesuffix("__init__.py")
    if any(f"{above}/__init__.py" in repo for above in folders_above(posixpath.dirname(folder.rstrip("/")))):
        return True  # It lies deep inside another package.
    if folder != top and importer.path.startswith(folder):
        return False
    root = posixpath.dirname(folder.rstrip("/"))
    if not importer.path.startswith(root) and shares_namespace(repo, package, importer.path):
        return True
    return top == importer.path or package in sys.stdlib_module_names or depends_on(repo, package, importer.path)


def module_lacks(repo: Repo, module: ir.Module, name: str) -> bool:
    if name.endswith("__") or exported(repo, module, name) or not _shows_all_names(repo, module):
        return False
    text, word = repo.text(module.path), re.escape(name)
    if module.is_python:
        is_global = re.search(rf"global .*\b{word}\b|\btype {word}\b", text)
        if is_global or is_made_by_a_library(repo, module, name):
            return False
        if module.path.endswith("__init__.py") and _may_be_a_submodule(repo, module, name):
            return False
    elif re.search(rf"\b{word}\b", text) or not _exports_by_name(module):
        return False
    return not is_set_from_outside(repo, module, name) and not _is_filled_by_a_loader(repo, module)


def _is_filled_by_a_loader(repo: Repo, module: ir.Module) -> bool:
    """With names that are computed: by its package, or by other code that names it."""
    if not module.is_python:
        return False
    package = posixpath.join(posixpath.dirname(module.path), "__init__.py")
    return "setattr(" in repo.text(package) or bool(repo.mentioning(f"setattr({stem_of(module)}", module.language))


@memoised_cyclic
def _shows_all_names(repo: Repo, module: ir.Module) -> bool | None:
    """It makes none at run time, and its star imports are of such modules of the project."""
    if module.problem or not is_untyped(module.path) or repo.snapshot.why_left_out(module.path):
        return False
    paths = (imported_path(repo, module, each.source) for each in module.find(ir.Import) if each.local == "*")
    sources = (repo.module(path) if path else None for path in paths)
    return not _OPEN_MODULE.search(module.text) and all(each and _shows_all_names(repo, each) for each in sources)


def _exports_by_name(module: ir.Module) -> bool:
    whole = commonjs_value(module)
    if whole is None:
        return module.holds(b"export ", b"\nexports.") and not module.holds(b"module.exports =")
    return isinstance(whole.value, ir.Record) and whole.value.is_complete


def _may_be_a_submodule(repo: Repo, package: ir.Module, name: str) -> bool:
    """Also one that is built, or kept out of the repository."""
    stem = posixpath.join(posixpath.dirname(package.path), name)
    if _is_submodule(repo, package.path, name) or _takes_add_ons(package) or name.startswith("_") or "_pb2" in name:
        return True
    lists = [".gitmodules", *(posixpath.join(folder, ".gitignore") for folder in folders_above(package.path))]
    is_listed = any(name in repo.text(each) for each in lists)
    stubs = (*repo.named(f"{name}.pyi"), *repo.named("__init__.pyi"))  # Of a compiled extension.
    if is_listed or _has_files(repo, stem) or any(f"/{stem_of(package)}/{name}" in f"/{each}" for each in stubs):
        return True
    is_removed = repo.before is not None and _has_files(repo.before, stem)
    return not is_removed and is_wired(repo, f"{stem_of(package)}/{name}")


def _has_files(repo: Repo, stem: str) -> bool:
    return any(path.startswith((f"{stem}.", f"{stem}/")) for path in repo.snapshot.files)


def _takes_add_ons(package: ir.Module) -> bool:
    """Another edition or installation copies its own modules in."""
    return stem_of(package) in _ADD_ONS or package.mentions(b"plugin")


def is_set_from_outside(repo: Repo, holder: Node, name: str) -> bool:
    """Assigned through another object than `self`, or named in a string, as `hasattr` and `setattr` do."""
    home = stem_of(holder) if isinstance(holder, ir.Module) else ""
    return any(home in line for line in _settings_of(repo, name, holder.module.language))


@memoised
def _settings_of(repo: Repo, name: str, language: Language) -> set[str]:
    word = re.escape(name)
    sets = re.compile(rf"(?<!\w)(?!self\.|this\.)[\w)\]]*\.{word} *=[^=]|attr\(.*[\"']{word}[\"']")
    return {line for path in repo.mentioning(name, language) for line in sets.findall(repo.text(path))}
