"""Checks that may turn a client's value away, although what they accept cannot be read."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from bughunt.concepts.routes.finder import route_around
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.dataflow import source_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import is_discarded, is_null

_VALIDATOR = Pattern(r"valid(?!\w*(token|session|auth|user|key))|schema|saniti[sz]|celebrate|\b(body|param|query)\(")
_CHECKS = Pattern(r"validat(?!\w*(token|session|auth|user|key))|schema\w*\.(parse|assert)")
_ONLY_MEASURES = frozenset({"len", "str", "String", "bool", "Boolean", "isinstance", "isArray"})


def is_screened(repo: Repo, use: Node) -> bool:
    """Whether its route names a validator, or the way here depends on a call that was given the value.

    So it does on an earlier call of the project's own that compares what it is given, and can throw, or of a
    validator.
    """
    route = route_around(repo, use)
    if route and any(_VALIDATOR.search(each.text) for each in route.wrappers):
        return True
    deciders = (call for test, _ in conditions_at(use) for call in _calls_behind(test))
    earlier = (call for call in use.scope.find(ir.Call) if call.end <= use.start and _may_refuse(repo, call, use))
    given = (
        each
        for call in chain(deciders, earlier)
        if call.name not in _ONLY_MEASURES
        for each in (*call.args, *call.keywords)
    )
    return any(node.text == use.text and node is not use for each in given for node in each.find(type(use)))


def _may_refuse(repo: Repo, call: ir.Call, use: Node) -> bool:
    if _CHECKS.search(call.callee.text) and is_discarded(call) and always_before(call, use):
        return True  # Its result is not used, so it can only throw.
    is_given = any(each.text == use.text for each in call.args) and always_before(call, use)
    callee = callee_of(repo, call) if is_given else None
    if callee is None or not callee.find(ir.Raise):
        return False
    names = {param.name for param, value in arguments_by_param(call, callee).items() if value.text == use.text}
    compared = [each.operands for each in callee.find(ir.Op) if each.operator in ("==", "!=", "in", "not in")]
    tested = [operand for operands in compared if not any(map(is_null, operands)) for operand in operands]
    return any(each.text in names for each in (*tested, *(each.subject for each in callee.find(ir.Switch))))


def _calls_behind(test: Node) -> Iterator[ir.Call]:
    sources = (source_of(binding) for name in test.find(ir.Name) for binding in reaching(name))
    for node in (test, *filter(None, sources)):
        yield from () if isinstance(node, ir.Function) else node.find(ir.Call)
