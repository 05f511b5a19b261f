"""Names that are asked of the project's own modules and classes, which do not have them."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.core.naming import did_you_mean
from bughunt.core.pattern import Pattern
from bughunt.facts.contracts.classes import is_closed, own_lineage, subclasses_of
from bughunt.facts.contracts.receivers import is_certain
from bughunt.facts.sight import is_small
from bughunt.resolve.finders import found_at
from bughunt.resolve.imports import imported_path
from bughunt.resolve.manifests import depends_on, folders_above
from bughunt.resolve.members import commonjs_value, declared_members, exported
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import Instance, member_bindings, resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import root_of, string_of

_OPEN_MODULE = Pattern(
    r"import \*|export \*|__getattr__|\b(globals|locals|vars)\(\)|sys\.modules|\bexec\(|__path__|@.*global_enum"
    r"|exports\[|\((module\.)?exports\b|= (module\.)?exports\b|\bthis\.\w+ = (async )?function"
)
_OPEN_CLASS = Pattern(r"__getattr|__dict__|vars\(|this\[|\(this[,)]|\bProxy\(")
_SLIP = 0.8
_UNTYPED = (".py", ".js", ".mjs", ".cjs", ".jsx")
_OF_EVERY_OBJECT = ("toString", "hasOwnProperty", "valueOf", "constructor", "call", "apply", "bind", "mro", "register")


class Absence(NamedTuple):
    """`hint` is a sentence that offers the nearest name, or empty."""

    node: ir.Import | ir.Member
    name: str
    holder: ir.Module | ir.Class
    hint: str


def is_untyped(path: str) -> bool:
    """TypeScript's compiler reports what is missing."""
    return path.endswith(_UNTYPED)


@found_at(ir.Import)
def absent_imports(repo: Repo, site: ir.Import) -> Iterator[Absence]:
    if is_untyped(site.module.path) and (source := _lacking_source(repo, site)):
        yield from _unless_an_excerpt(repo, site, str(site.member), source)


@found_at(ir.Member)
def absent_members(repo: Repo, use: ir.Member) -> Iterator[Absence]:
    """JavaScript gives `undefined` for a missing member, so only a call surely fails."""
    call = use.parent
    is_called = isinstance(call, ir.Call) and call.callee is use and not call.is_optional
    if (use.is_python or (is_called and is_untyped(use.module.path))) and (holder := _lacking_holder(repo, use)):
        yield from _unless_an_excerpt(repo, use, use.name, holder)


def _unless_an_excerpt(
    repo: Repo, use: ir.Import | ir.Member, name: str, holder: ir.Module | ir.Class
) -> Iterator[Absence]:
    """A short example often leaves definitions out. A slip of the pen or a removal is a fault even there."""
    known, path = _names_in(repo, holder), holder.module.path
    is_removed = repo.before is not None and repo.before.text(path).count(name) > repo.text(path).count(name)
    if is_removed or not is_small(repo) or _is_a_slip(name, known):
        yield Absence(use, name, holder, did_you_mean(name, known))


def _is_a_slip(name: str, known: list[str]) -> bool:
    from difflib import get_close_matches

    return bool(get_close_matches(name, known, n=1, cutoff=_SLIP))


def _lacking_source(repo: Repo, site: ir.Import) -> ir.Module | None:
    """The project's module that an import names, if it lacks the member."""
    name = site.member
    if name is None or name == "default" or not (site.is_python or site.source.startswith(".")):
        return None
    path = imported_path(repo, site.module, site.source)
    if path is None or _is_plainly_defined(repo.text(path), name) or _may_be_a_library(repo, site):
        return None
    source = repo.module(path)
    return source if source and _module_lacks(repo, source, name) else None


def _lacking_holder(repo: Repo, use: ir.Member) -> ir.Module | ir.Class | None:
    """The project's module or class that lacks a member which is read from it."""
    holder = None if _is_target(use) else resolve(repo, use.base)
    if not isinstance(holder, ir.Module | ir.Class | Instance) or member_bindings(repo, holder, use.name):
        return None
    if not is_certain(repo, use.base) or use.name in _OF_EVERY_OBJECT or use.name.endswith("__"):
        return None
    if isinstance(holder, ir.Module):
        variable = variable_of(root_of(use))
        site = variable.own[0].site if variable else None
        is_own = holder is not use.module and not (isinstance(site, ir.Import) and _may_be_a_library(repo, site))
        return holder if is_own and _module_lacks(repo, holder, use.name) else None
    definition = holder.of if isinstance(holder, Instance) else holder
    return definition if _class_lacks(repo, definition, use.name) else None


def _names_in(repo: Repo, holder: ir.Module | ir.Class) -> list[str]:
    if isinstance(holder, ir.Class):
        classes = own_lineage(repo, holder)
        fields = [member.name for each in classes for member in each.find(ir.Member, deep=True) if _is_target(member)]
        return [*fields, *(name for each in classes for name in declared_members(each))]
    definitions: list[ir.Function | ir.Class] = [*holder.find(ir.Function), *holder.find(ir.Class)]
    names = [each.name for each in definitions if each.parent is holder.body or not holder.is_python]
    return names + [each.target.text for each in holder.find(ir.Assign) if each.parent is holder.body]


def _is_plainly_defined(text: str, name: str) -> bool:
    """Spares parsing the file."""
    forms = ("\ndef {}(", "\nasync def {}(", "\nclass {}(", "\nclass {}:", "\n{} = ", "\nexport const {} ")
    return any(form.format(name) in text for form in forms)


def _may_be_a_library(repo: Repo, site: ir.Import) -> bool:
    """A file such as `celery.py` need not be on the path, so `import celery` beside it may mean the package."""
    package = site.source.partition(".")[0]
    if not site.is_python or not package:
        return False
    is_beside = imported_path(repo, site.module, package) == imported_path(repo, site.module, f".{package}")
    is_published = package in sys.stdlib_module_names or depends_on(repo, package, site.module.path)
    return is_published or (is_beside and imported_path(repo, site.module, package) == site.module.path)


def _module_lacks(repo: Repo, module: ir.Module, name: str) -> bool:
    text = repo.text(module.path)
    if module.problem or not is_untyped(module.path) or name.endswith("__") or _OPEN_MODULE.search(text):
        return False
    if exported(repo, module, name) or repo.snapshot.why_left_out(module.path):
        return False
    if module.is_python:
        is_global = re.search(rf"global .*\b{re.escape(name)}\b|\btype {re.escape(name)}\b", text)
        if is_global or (module.path.endswith("__init__.py") and _may_be_a_submodule(repo, module, name)):
            return False
    elif re.search(rf"\b{re.escape(name)}\b", text) or not _exports_by_name(module):
        return False
    return not _is_set_from_outside(repo, module, name)


def _exports_by_name(module: ir.Module) -> bool:
    whole = commonjs_value(module)
    if whole is None:
        return module.holds(b"export ", b"\nexports.") and not module.holds(b"module.exports =")
    return isinstance(whole.value, ir.Record) and whole.value.is_complete


def _may_be_a_submodule(repo: Repo, package: ir.Module, name: str) -> bool:
    """Also one that is built, or kept out of the repository."""
    stem = posixpath.join(posixpath.dirname(package.path), name)
    if (
        name.startswith("_")
        or "_pb2" in name
        or any(p.startswith((f"{stem}.", f"{stem}/")) for p in repo.snapshot.files)
    ):
        return True
    return any(name in repo.text(posixpath.join(folder, ".gitignore")) for folder in folders_above(package.path))


def _class_lacks(repo: Repo, definition: ir.Class, name: str) -> bool:
    """And so does every subclass. A family of which nothing is made may be a mixin for code out of sight."""
    if definition.is_python and name.startswith("__"):
        return _never_binds(repo, definition, name)  # Python prefixes it with the class's name, so no other has it.
    if not (
        is_untyped(definition.module.path) and is_closed(repo, definition) and _never_binds(repo, definition, name)
    ):
        return False
    heirs = subclasses_of(repo, definition)
    if heirs is None or not all(is_closed(repo, heir) and _never_binds(repo, heir, name) for heir in heirs):
        return False
    return not _is_set_from_outside(repo, definition, name) and any(_is_used(repo, e) for e in (definition, *heirs))


def _never_binds(repo: Repo, definition: ir.Class, name: str) -> bool:
    return not any(
        each.module.problem
        or each.module.holds(b"setattr(", b".prototype")
        or _OPEN_CLASS.search(each.text)
        or (name in each.text and any(_may_bind(node, name) for node in each.find(ir.Node, deep=True)))
        for each in own_lineage(repo, definition)
    )


def _may_bind(node: Node, name: str) -> bool:
    """Also a definition under an `if`, and an entry of `__slots__`."""
    if isinstance(node, ir.Member):
        return node.name == name and _is_target(node)
    if isinstance(node, ir.Function | ir.Class):
        return node.name == name
    if isinstance(node, ir.Name):
        return node.id == name and node.function is None
    return string_of(node) == name or (isinstance(node, ir.Import) and node.local == name)


def _is_target(member: ir.Member) -> bool:
    node: Node = member
    while isinstance(node.parent, ir.List | ir.Spread):
        node = node.parent
    return isinstance(node.parent, ir.Assign | ir.With | ir.Loop) and node.parent.target is node


def _is_used(repo: Repo, definition: ir.Class) -> bool:
    uses = re.compile(rf"(?<!class )\b{re.escape(definition.name)}(\(|\.\w)")
    return any(uses.search(repo.text(path)) for path in repo.mentioning(definition.name, definition.module.language))


def _is_set_from_outside(repo: Repo, holder: Node, name: str) -> bool:
    """Assigned through another object than `self`, or named in a string, as `hasattr` and `setattr` do."""
    word = re.escape(name)
    sets = re.compile(rf"(?<!\bself)(?<!\bthis)\.{word} *=[^=]|attr\(.*[\"']{word}[\"']")
    return any(sets.search(repo.text(path)) for path in repo.mentioning(name, holder.module.language))
