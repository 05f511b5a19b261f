"""Failures that are certain to be possible: those of a database, another machine or the disk.

`can_reject` takes any code that is out of sight to fail. These questions follow a call down to a library that does.
"""

from __future__ import annotations

from bughunt.concepts.asynchrony.pending import TOPIC, fields_saved_by
from bughunt.concepts.effects.outside import outside_effect_of
from bughunt.concepts.failures.throwing import is_contained
from bughunt.concepts.outside.calls import outside_call
from bughunt.concepts.queries.finder import query_of
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of, model_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import origin_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_COMPUTES = frozenset({"sign", "hash", "encrypt", "decrypt", "encode", "decode", "parse", "render", "format"})
_CLIENT_METHOD = Pattern(r"(?-i:[@a-z])[\w@/.-]*\.(?-i:[A-Z]|create|make)\w*\(\)(\.\w+)+")
"""The origin of a method of a package's client object. What such an object makes its caller wait for is remote."""


def contact_in(repo: Repo, region: Node, depth: int = CALL_DEPTH) -> ir.Call | None:
    """The call of this function, block or expression through which such a failure leaves it."""
    return next((call for call in region.find(ir.Call) if _escapes(call, region) and _fails(repo, call, depth)), None)


def _escapes(call: ir.Call, region: Node) -> bool:
    """Whether the region waits for the call, and has no handler of its own for it."""
    holders = [each for each in call.ancestors() if region.contains(each) and each.scope is call.scope]
    if any(isinstance(each, ir.Catch) or _is_catch(each) for each in (call, *holders)):
        return False
    if any(isinstance(each, ir.Try) for each in holders) and is_contained(call):
        return False
    is_waited_for = isinstance(region, ir.Call) or any(isinstance(each, ir.Await | ir.Return) for each in holders)
    return call.is_python or is_waited_for


def _is_catch(node: Node) -> bool:
    return isinstance(node, ir.Call) and (node.name == "catch" or (node.name == "then" and len(node.args) > 1))


def _fails(repo: Repo, call: ir.Call, depth: int) -> bool:
    callee = callee_of(repo, call)
    if callee is None and _is_contact(repo, call):
        return True
    run = [callee] if callee else [each for each in call.args if isinstance(each, ir.Function) and not call.is_new]
    return depth > 0 and any(_lets_out(repo, function, depth - 1) for function in run)


@memoised
def _lets_out(repo: Repo, function: ir.Function, depth: int) -> bool:
    return contact_in(repo, function, depth) is not None


def _is_contact(repo: Repo, call: ir.Call) -> bool:
    model = None if call.is_python else model_of(repo, call, TOPIC)
    if model and model.role == "pending":
        return not (model.get("never_rejects") or model.get("computes"))
    is_waited_for = isinstance(call.parent, ir.Await) and _COMPUTES.isdisjoint(words(call.name)[:1])
    if is_waited_for and _CLIENT_METHOD.fullmatch(origin_of(repo, call.callee)):
        return True
    return bool(
        outside_call(repo, call) or query_of(repo, call) or outside_effect_of(repo, call) or fields_saved_by(repo, call)
    )
