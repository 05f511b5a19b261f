"""Finders that recognise their concept one node at a time, so that a diff can ask about only the nodes near it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax.ir import Module, N, Node

T = TypeVar("T")


class NodeFinder(Generic[T]):
    """Called with a repository and a module, like any finder. `at` gives what one node of `kind` holds."""

    def __init__(self, kind: type[Node], at: Callable[[Repo, Any], Iterable[T]]) -> None:
        self.kind = kind
        self.at = at

    def __call__(self, repo: Repo, module: Module) -> list[T]:
        return _in_module(repo, self, module)

    def among(self, repo: Repo, nodes: Iterable[Node]) -> list[T]:
        return [found for node in nodes for found in self.at(repo, node)]


@memoised
def _in_module(repo: Repo, finder: NodeFinder[T], module: Module) -> list[T]:
    return finder.among(repo, module.find(finder.kind, deep=True))


def found_at(kind: type[N]) -> Callable[[Callable[[Repo, N], Iterable[T]]], NodeFinder[T]]:
    """Makes a finder over whole modules of a function that is given each node of `kind`."""
    return lambda at: NodeFinder(kind, at)
