"""Names that are asked of the project's own modules and classes, which do not have them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.core.naming import did_you_mean
from bughunt.facts.contracts.class_members import class_lacks, is_target
from bughunt.facts.contracts.module_names import (
    is_untyped,
    lacking_package,
    lacking_source,
    may_be_a_library,
    module_lacks,
)
from bughunt.facts.contracts.receivers import is_certain
from bughunt.facts.sight import is_small
from bughunt.resolve.finders import found_at
from bughunt.resolve.manifests import depends_on, is_compiled_by_babel
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import Instance, member_bindings, own_classes, resolve
from bughunt.resolve.variables import variable_named, variable_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import root_of

_SLIP = 0.8
# A record is often annotated with the class that describes it.
_OF_A_RECORD = ("get", "items", "keys", "values")
_OF_EVERY_OBJECT = ("toString", "hasOwnProperty", "valueOf", "constructor", "call", "apply", "bind", "mro", "register")


class Absence(NamedTuple):
    """`hint` is a sentence that offers the nearest name, or empty."""

    node: ir.Import | ir.Member
    name: str
    holder: ir.Module | ir.Class
    hint: str


@found_at(ir.Import)
def absent_imports(repo: Repo, site: ir.Import) -> Iterator[Absence]:
    if is_untyped(site.module.path) and (source := lacking_source(repo, site)):
        if not (_spares_unused_imports(repo, site.module.path) and _is_unused(site)):
            yield from _unless_an_excerpt(repo, site, str(site.member), source)
    elif site.is_python and (found := lacking_package(repo, site)) and not is_small(repo):
        yield Absence(site, found[1], found[0], "")


def _spares_unused_imports(repo: Repo, path: str) -> bool:
    """Babel and webpack look for an imported name only where it is used."""
    is_bundled = not path.endswith(".py") and any(depends_on(repo, each, path) for each in ("webpack", "react-scripts"))
    return is_bundled or is_compiled_by_babel(repo, path)


def _is_unused(site: ir.Import) -> bool:
    variable = variable_named(site.local, site)
    return variable is not None and not variable.uses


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


def _lacking_holder(repo: Repo, use: ir.Member) -> ir.Module | ir.Class | None:
    """The project's module or class that lacks a member which is read from it."""
    is_common = use.name in _OF_EVERY_OBJECT + _OF_A_RECORD or use.name.endswith("__")
    holder = None if is_common or is_target(use) else resolve(repo, use.base)
    if not isinstance(holder, ir.Module | ir.Class | Instance) or member_bindings(repo, holder, use.name):
        return None
    if not is_certain(repo, use.base):
        return None
    if isinstance(holder, ir.Module):
        variable = variable_of(root_of(use))
        site = variable.own[0].site if variable else None
        is_own = holder is not use.module and not (isinstance(site, ir.Import) and may_be_a_library(repo, site))
        return holder if is_own and module_lacks(repo, holder, use.name) else None
    definition = holder.of if isinstance(holder, Instance) else holder
    return definition if class_lacks(repo, definition, use.name) and not _may_be_rebound(repo, use) else None


def _may_be_rebound(repo: Repo, use: ir.Member) -> bool:
    """Another file binds the JavaScript method around it to an object of its own."""
    methods = [each for each in use.ancestors() if isinstance(each, ir.Function) and each.owner]
    paths = repo.mentioning(f".{methods[0].name}.bind(this", use.module.language) if methods else []
    return use.base.text == "this" and any(path != use.module.path for path in paths)


def _names_in(repo: Repo, holder: ir.Module | ir.Class) -> list[str]:
    if isinstance(holder, ir.Class):
        classes = own_classes(repo, holder)
        fields = [member.name for each in classes for member in each.find(ir.Member, deep=True) if is_target(member)]
        return [*fields, *(name for each in classes for name in declared_members(each))]
    definitions: list[ir.Function | ir.Class] = [*holder.find(ir.Function), *holder.find(ir.Class)]
    names = [each.name for each in definitions if each.parent is holder.body or not holder.is_python]
    return names + [each.target.text for each in holder.find(ir.Assign) if each.parent is holder.body]
