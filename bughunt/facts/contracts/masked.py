"""Faults that cannot show yet, because another always comes first."""

from __future__ import annotations

import posixpath

from bughunt.concepts.failures.unbound import unbound_in
from bughunt.concepts.failures.undefined import is_undefined, read_too_early_in
from bughunt.concepts.failures.unseen_names import is_a_module
from bughunt.facts.contracts.absent import absent_imports, absent_members
from bughunt.facts.contracts.expected import is_expected
from bughunt.facts.contracts.invocations import failure_of
from bughunt.resolve.imports import imported_path
from bughunt.resolve.manifests import folders_above
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import string_of

_HOLDERS = (ir.If, ir.Try, ir.TypeRef, ir.Loop)
_ERRORS = ("ImportError", "ModuleNotFoundError", "AttributeError", "TypeError")


def is_masked(repo: Repo, use: Node) -> bool:
    """Whether every path to it first meets another sure failure, or its file could not be loaded anyway."""
    if any(_comes_first(each, use) for each in _failures_in(repo, use.scope)):
        return True
    if not use.is_python:
        is_unparsable = use.module.problem and not use.module.holds(b"@flow")
        return bool(is_unparsable) or _requires_a_missing_file(repo, use.module)
    markers = (posixpath.join(folder, "__init__.py") for folder in folders_above(use.module.path))
    loaded = [use.module, *filter(None, map(repo.module, markers))] if use.function else []
    return bool(use.module.problem) or any(_fails_to_load(repo, each) for each in loaded) or _failed_before(repo, use)


@memoised
def _requires_a_missing_file(repo: Repo, module: ir.Module) -> bool:
    """One that no build makes elsewhere, as the project has a file of that name in another folder."""
    calls = (call for call in module.find(ir.Call) if call.name == "require" and not any(map(call.enclosing, _HOLDERS)))
    sources = (source for call in calls if (source := string_of(call.argument(0))) and source.startswith("."))
    return any(
        not imported_path(repo, module, each) and repo.named(f"{posixpath.basename(each)}.js") for each in sources
    )


def _comes_first(failure: Node, use: Node) -> bool:
    """A handler's classes are looked up before its body runs. The names of one import statement fail together."""
    handler = failure.enclosing(ir.Catch)
    if handler and handler.body.contains(use) and not handler.body.contains(failure):
        return True
    is_together = isinstance(failure, ir.Import) and isinstance(use, ir.Import) and failure.source == use.source
    return not is_together and always_before(failure, use)


def _failed_before(repo: Repo, use: Node) -> bool:
    """A file that the change leaves alone, and that could not be loaded before it, is one that nothing loads."""
    is_left_alone = repo.change is not None and use.module.path not in repo.change.touched
    return is_left_alone and repo.before is not None and _fails_to_load(repo.before, use.module)


@memoised
def _fails_to_load(repo: Repo, module: ir.Module) -> bool:
    return any(not any(map(each.enclosing, _HOLDERS)) for each in _failures_in(repo, module))


@memoised
def _failures_in(repo: Repo, scope: ir.Scope) -> list[Node]:
    """Among its own statements."""
    absences = [*absent_members.among(repo, scope.find(ir.Member))]
    found: list[Node] = []
    if scope.is_python:
        absences += absent_imports.among(repo, scope.find(ir.Import))
        found += [call for call in scope.find(ir.Call) if failure_of(repo, call)]
    found = [each for each in (*found, *(absence.node for absence in absences)) if not is_expected(each, *_ERRORS)]
    undefined = (each for each in unbound_in(repo, scope) if is_undefined(repo, each) and is_a_module(repo, scope.home))
    return [*found, *undefined, *(each.use for each in read_too_early_in(repo, scope))]
