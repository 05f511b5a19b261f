"""The method that `job.log_warning` means, where nothing gives the type of `job` but its name."""

from __future__ import annotations

import posixpath

from bughunt.core.naming import words
from bughunt.facts.callers import MAX_FILES
from bughunt.resolve.imports import imported_path
from bughunt.resolve.manifests import folders_above
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import External, resolve
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_MOST_CANDIDATES = 8


def namesake_method(repo: Repo, target: ir.Member) -> ir.Function | None:
    """Of a class that is named like the receiver. A library is too likely to have a `save` or a `to_dict` as well."""
    noun = "_".join(words(dotted(target.base).rpartition(".")[2]))
    is_particular = "_" in target.name.strip("_") and not target.name.startswith(("to_", "as_", "from_"))
    if not is_particular or not isinstance(target.base, ir.Name | ir.Member) or noun in ("self", "cls"):
        return None
    known = resolve(repo, target.base)
    if known is not None and not (isinstance(known, External) and known.name.startswith("django.")):
        return None
    return _method_of(repo, target.module, noun, target.name)


@memoised
def _method_of(repo: Repo, user: ir.Module, noun: str, name: str) -> ir.Function | None:
    """Only the files that are likely to hold the class are read."""
    imports = (each for each in user.find(ir.Import) if "_".join(words(each.local)) == noun)
    paths = [
        user.path,
        *filter(None, (imported_path(repo, user, each.source) for each in imports)),
        *(path for folder in folders_above(user.path) if (path := posixpath.join(folder, "models.py")) in repo),
        *repo.named(f"{noun}.py"),
        *repo.named(f"{noun}s.py"),
    ]
    for path in paths[:_MOST_CANDIDATES]:
        module = repo.module(path) if f"def {name}(" in repo.text(path) else None
        for each in module.find(ir.Class) if module else ():
            site = next((member.site for member in declared_members(each).get(name, ())), None)
            if isinstance(site, ir.Function) and "_".join(words(each.name)) == noun:
                return site
    return None


def definitions_named(repo: Repo, method: ir.Function) -> list[ir.Function] | None:
    """Every function of that name in the project; None if too many files would need reading."""
    paths = repo.mentioning(f"def {method.name}", method.module.language)
    if len(paths) > MAX_FILES:
        return None
    modules = filter(None, map(repo.module, paths))
    return [each for module in modules for each in module.find(ir.Function, deep=True) if each.name == method.name]
