"""Faults that cannot show yet, because another always comes first."""

from __future__ import annotations

import posixpath

from bughunt.concepts.failures.unbound import unbound_in
from bughunt.concepts.failures.undefined import is_undefined
from bughunt.facts.contracts.absent import absent_imports, absent_members
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.manifests import folders_above
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before
from bughunt.syntax.ir import Node


def is_masked(repo: Repo, use: Node) -> bool:
    """In a grown project: its module cannot load, or every path to it first reads an undefined name."""
    if not use.is_python:
        return False
    is_cut_off = any(always_before(each, use) and is_undefined(repo, each) for each in unbound_in(repo, use.scope))
    return (is_cut_off and not is_in_full_sight(repo, use)) or is_never_loaded(repo, use)


def is_never_loaded(repo: Repo, use: Node) -> bool:
    """In a grown project's Python file that does not parse, or in a function of one that fails while it loads."""
    if not use.is_python or is_in_full_sight(repo, use):
        return False
    markers = (posixpath.join(folder, "__init__.py") for folder in folders_above(use.module.path))
    loaded = (
        [use.module, *filter(None, (repo.module(path) for path in markers if path in repo))] if use.function else []
    )
    return bool(use.module.problem) or any(_fails_to_load(repo, each) for each in loaded)


@memoised
def _fails_to_load(repo: Repo, module: ir.Module) -> bool:
    sites = (each.node for each in (*absent_imports(repo, module), *absent_members(repo, module)))
    return any(
        not (site.function or site.enclosing(ir.If) or site.enclosing(ir.Try) or site.enclosing(ir.TypeRef))
        for site in sites
    )
