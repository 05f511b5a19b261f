"""Who calls or mentions a function."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

MAX_FILES = 40


@memoised
def references_to(repo: Repo, function: ir.Function) -> list[Node] | None:
    """Names and members that resolve to the function under its own name; None if too many files would need reading.

    A use through a receiver of unknown type is not found, so an empty list does not prove a method unused.
    """
    module, name = function.module, function.name
    if not name:
        return []
    is_local = function.function is not None and function.owner is None
    paths = [] if is_local else repo.mentioning(name, module.language)
    if len(paths) > MAX_FILES:
        return None
    modules = [module, *filter(None, (repo.module(path) for path in paths if path != module.path))]
    return [node for each in modules for node in mentions_in(each, name) if resolve(repo, node) is function]


def callers_of(repo: Repo, function: ir.Function) -> list[ir.Call] | None:
    """The calls among `references_to`."""
    references = references_to(repo, function)
    if references is None:
        return None
    return [node.parent for node in references if isinstance(node.parent, ir.Call) and node.parent.callee is node]


def is_named_only_in_its_file(repo: Repo, definition: ir.Function | ir.Class) -> bool:
    """Whether no other file holds its name, even in a string or a comment."""
    return set(repo.mentioning(definition.name, definition.module.language)) <= {definition.module.path}


def mentions_in(scope: ir.Scope, name: str) -> Iterator[Node]:
    """Each Member called `name` and each read of a Name `name`. Functions that lack the word are not lowered."""
    yield from (member for member in scope.find(ir.Member) if member.name == name)
    for node in scope.find(ir.Name):
        if node.id == name and not ((variable := variable_of(node)) and any(b.target is node for b in variable.own)):
            yield node
    source, word = scope.home.source, name.encode()
    for function in scope.find(ir.Function):
        if source.find(word, function.start, function.end) >= 0:
            yield from mentions_in(function, name)
