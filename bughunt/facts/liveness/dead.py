"""Walks from a piece of code to its users, and to theirs, until one surely runs."""

from __future__ import annotations

from bughunt.facts.callers import mentions_in
from bughunt.facts.liveness.conventions import is_marked, is_published, may_be_used_unseen
from bughunt.facts.liveness.loading import (
    importers_of,
    is_entry,
    is_for_the_record,
    is_spare_copy,
    is_stale_script,
    may_be_loaded_unseen,
)
from bughunt.facts.liveness.parts import Part, part_at, spanning
from bughunt.facts.liveness.uses import users_of
from bughunt.facts.sight import is_in_a_small_change, is_just_added, is_small
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import variable_named
from bughunt.snapshots.kinds import PAGE_SUFFIXES, suffix_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_MOST_STEPS = 30
_LONGEST_CHAIN = 5


def is_left_over(repo: Repo, node: Node, *, even_if_new: bool = False) -> bool:
    """Whether nothing but tests and other dead code leads to it.

    A small change may add a file or a class ahead of its users, which counts as used unless `even_if_new`.
    """
    part = part_at(node.module, node.start) if node.function else Part(node.module)
    functions = (each for each in node.ancestors() if isinstance(each, ir.Function))
    is_unnamed = any(_is_an_unused_local(e) or _is_an_unused_method(repo, e) or _is_redefined(e) for e in functions)
    return is_unnamed or _follows_an_exit(repo, node) or _is_dead(repo, part, even_if_new)


def has_no_callers(repo: Repo, node: Node) -> bool:
    """Whether nothing names the function around the node, so that it is an entry point if it runs at all."""
    function = next((each for each in node.ancestors() if isinstance(each, ir.Function) and each.name), None)
    if function is None:
        return True
    part = part_at(node.module, node.start)
    if part.node is not function or not part.name:
        return all(map(function.contains, mentions_in(node.module, function.name)))
    return all(user == part for user in users_of(repo, part))


def _follows_an_exit(repo: Repo, node: Node) -> bool:
    """Within its own function, as JavaScript hoists one that is declared after a `return`."""
    blocks = (each for each in node.ancestors() if isinstance(each, ir.Block) and each.scope is node.scope)
    return any((last := _first_exit(repo, each)) and last.end <= node.start for each in blocks)


@memoised
def _first_exit(repo: Repo, block: ir.Block) -> Node | None:
    return next(filter(always_exits, block.statements), None)


def _is_redefined(function: ir.Function) -> bool:
    """By a later Python definition in the same block, before anything has named this one."""
    block, name = function.parent, function.name.encode()
    if not function.is_python or function.decorators or not isinstance(block, ir.Block) or not name:
        return False
    named = function.module.source.find(name, function.end)
    later = spanning(block.statements, named)
    return isinstance(later, ir.Function) and later.name == function.name and not later.decorators


def _is_an_unused_local(function: ir.Function) -> bool:
    """One inside another function, or one that a JavaScript module keeps to itself."""
    if function.owner or function.decorators:
        return False
    if function.function is None and not _is_kept_to_its_module(function):
        return False
    variable = variable_named(function.name, function)
    is_declared = variable and any(function in (each.site, each.value) for each in variable.own)
    if not variable or not is_declared or variable.scope is not function.scope or function.module.holds(b"locals()"):
        return False
    return all(map(function.contains, variable.uses))


def _is_kept_to_its_module(function: ir.Function) -> bool:
    module = function.module
    is_a_module = not module.is_python and suffix_of(module.path) not in PAGE_SUFFIXES and module.holds(b"require(")
    return is_a_module and module.text.count(function.name) == 1 and "export" not in module.line_text(function.line)


def _is_an_unused_method(repo: Repo, function: ir.Function) -> bool:
    """One that is put on a prototype, and whose name occurs nowhere else."""
    assignment = function.parent
    if not isinstance(assignment, ir.Assign):
        return False
    _, is_method, name = dotted(assignment.target).partition(".prototype.")
    if not is_method or is_marked(repo, Part(function, name)) or function.module.text.count(name) > 1:
        return False
    return len(repo.mentioning(name, function.module.language)) <= 1 and not is_published(repo, function.module.path)


@memoised
def _is_dead(repo: Repo, part: Part, even_if_new: bool) -> bool:
    path = part.node.module.path
    signs = () if is_small(repo) else (is_stale_script, is_spare_copy, is_for_the_record)
    is_stale = any(sign(repo, path) for sign in signs)
    return is_stale or not _Walk(repo, trusts_the_new=not even_if_new).reaches(part)


class _Walk:
    """Its steps are parts, and the paths of files. One that is still being decided counts as dead, so a cycle is."""

    def __init__(self, repo: Repo, *, trusts_the_new: bool) -> None:
        self._repo = repo
        self._trusts_the_new = trusts_the_new
        self._steps = self._depth = 0
        self._live: set[Part | str] = set()
        self._dead: list[Part | str] = []

    def reaches(self, step: Part | str) -> bool:
        if isinstance(step, Part) and step.holder is None:
            step = step.node.module.path
        if step in self._live or step in self._dead:
            return step in self._live
        self._steps += 1
        self._depth += 1
        settled = len(self._dead)
        self._dead.append(step)
        is_lost = self._steps > _MOST_STEPS or self._depth > _LONGEST_CHAIN
        if is_lost or (self._is_loaded(step) if isinstance(step, str) else self._is_used(step)):
            del self._dead[settled:]  # They may have rested on this one's being dead.
            self._live.add(step)
        self._depth -= 1
        return step in self._live

    def _is_loaded(self, path: str) -> bool:
        repo = self._repo
        is_new = repo.before is not None and path not in repo.before and is_in_a_small_change(repo)
        if is_small(repo) or is_entry(repo, path) or (is_new and self._trusts_the_new):
            return True
        return any(map(self.reaches, importers_of(repo, path))) or may_be_loaded_unseen(repo, path)

    def _is_used(self, part: Part) -> bool:
        """A method's name can be another class's, so its own class must be in use too."""
        repo, holder = self._repo, part.holder
        is_new = isinstance(part.node, ir.Class) and is_just_added(repo, part.node)
        is_offered = is_marked(repo, part) or (is_new and self._trusts_the_new)
        if not is_offered and any(user is None or self.reaches(user) for user in users_of(repo, part)):
            return holder is None or holder.holder is None or self.reaches(holder)
        if holder and not self.reaches(holder):
            return False
        return is_offered or self._is_public(part) or may_be_used_unseen(repo, part)

    def _is_public(self, part: Part) -> bool:
        """To the users of a published package, of whom a class in a new file has none yet."""
        repo, path = self._repo, part.node.module.path
        is_draft = isinstance(part.node, ir.Class) and repo.before is not None and path not in repo.before
        return not part.name.startswith("_") and (self._trusts_the_new or not is_draft) and is_published(repo, path)
