"""Forks in a history whose migrations name their parents, as Alembic's and Django's do."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from bughunt.concepts.migrations.django import setting_of
from bughunt.concepts.migrations.folders import home_of, is_placed_as_migration, parents_in, python_texts
from bughunt.concepts.migrations.migration import Migration
from bughunt.concepts.migrations.parents import Graph
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import is_new_file
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir

_OWN_BRANCH = Pattern(r"\nbranch_labels\b[^=\n]*=\s*+(?!none)")


class Fork(NamedTuple):
    links: list[ir.Node]
    """Where the first migration of each branch names its parent; the newest is first."""
    heads: list[str]
    """The name of each branch's last migration."""


def fork_of(migration: Migration) -> Fork | None:
    """The unmerged fork, if this migration is on one of its branches."""
    if not migration.runner.fact("fork"):
        return None
    repo = migration.repo
    graph, (heads, shared) = parents_in(repo, migration.home), _heads(repo, migration.home)
    if len(heads) < 2 or migration.path in shared or migration.path not in graph or not shared:
        return None
    firsts = [path for path in graph if path not in shared and shared.issuperset(graph[path])]
    firsts.sort(key=lambda path: (is_new_file(repo, path), path), reverse=True)
    modules = filter(None, map(repo.module, firsts))
    return Fork([_link_in(module) for module in modules], [posixpath.basename(path)[:-3] for path in heads])


@memoised
def _heads(repo: Repo, home: str) -> tuple[list[str], set[str]]:
    """The migrations that nothing follows, and those that lead to all of them; none where branches are meant."""
    graph = parents_in(repo, home)
    if any("" in parents for parents in graph.values()) or any(
        map(_OWN_BRANCH.search, python_texts(repo, home).values())
    ):
        return [], set()
    heads = sorted(graph.keys() - {parent for parents in graph.values() for parent in parents})
    return heads, set.intersection(*(_ancestry(graph, head) for head in heads)) if len(heads) > 1 else set()


def _ancestry(graph: Graph, head: str) -> set[str]:
    found, pending = {head}, [head]
    while pending:
        fresh = set(graph[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found


def _link_in(module: ir.Module) -> ir.Node:
    stated = (each for each in module.find(ir.Assign) if each.target.text == "down_revision")
    return next(stated, None) or setting_of(module, "dependencies") or module.body


def heads_left_by(repo: Repo, path: str) -> list[str]:
    """Removing a merge leaves a fork in files that the change does not touch."""
    is_removed = path not in repo and path.endswith(".py") and is_placed_as_migration(path)
    return _heads(repo, home_of(path))[0] if is_removed else []
