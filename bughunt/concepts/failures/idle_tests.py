"""Tests for a missing value that cannot be missing."""

from __future__ import annotations

from bughunt.concepts.queries.finder import query_of
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import unawaited


def is_under_idle_test(repo: Repo, node: Node) -> bool:
    """In JavaScript's `if (!row)`, where the query throws when there is no row, or gives an array."""
    branch = node.enclosing(ir.If)
    if branch is None or node.is_python or not branch.then.contains(node):
        return False
    test = branch.test
    return isinstance(test, ir.Op) and test.operator == "not" and _is_always_there(repo, test.operands[0])


def _is_always_there(repo: Repo, value: Node | None, depth: int = 2) -> bool:
    if isinstance(value, ir.Name):
        sources = [each.value for each in reaching(value) if not isinstance(each.value, ir.Name)]
        return len(sources) == len(reaching(value)) == 1 and _is_always_there(repo, sources[0], depth)
    call = unawaited(value) if value else None
    if not isinstance(call, ir.Call):
        return False
    if call.name.endswith(("OrThrow", "OrFail")) or (call.name in ("findMany", "findAll") and query_of(repo, call)):
        return True
    callee = callee_of(repo, call) if depth else None
    if callee is None or not any(isinstance(last, ir.Return) for last in callee.body.statements[-1:]):
        return False
    results = (each.value for each in callee.find(ir.Return) if "Promise.reject(" not in each.text)
    return all(_is_always_there(repo, each, depth - 1) for each in results)
