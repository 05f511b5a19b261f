"""Code that nothing else in the repository leads to. No guarantee can be hidden from it, so it is judged as written."""

from __future__ import annotations

from bughunt.concepts.scripts import is_one_off
from bughunt.facts.liveness.dead import has_no_callers
from bughunt.facts.sight import is_brief, is_in_full_sight
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node


def stands_alone(repo: Repo, node: Node) -> bool:
    """Whether the code around the node is brief, is in full sight, and has no users yet that could vouch for it."""
    is_open = is_brief(repo, node.scope) and not is_one_off(node.module.path) and is_in_full_sight(repo, node)
    return is_open and has_no_callers(repo, node)


def awaits_callers(repo: Repo, function: ir.Function) -> bool:
    """Whether it is unused because it is new, so that it has to take any input."""
    return bool(function.name) and is_in_full_sight(repo, function.body) and has_no_callers(repo, function.body)
