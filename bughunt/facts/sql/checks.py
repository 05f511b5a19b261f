"""Checks that may turn a client's value away, although what they accept cannot be read."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.routes.finder import route_around
from bughunt.core.pattern import Pattern
from bughunt.resolve.dataflow import source_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node

_VALIDATOR = Pattern(r"valid(?!\w*(token|session|auth|user|key))|schema|saniti[sz]|celebrate|\b(body|param|query)\(")
_ONLY_MEASURES = frozenset({"len", "str", "String", "bool", "Boolean", "isinstance", "isArray"})


def is_screened(repo: Repo, use: Node) -> bool:
    """Whether its route names a validator, or the way here depends on a call that was given the value."""
    route = route_around(repo, use)
    if route and any(_VALIDATOR.search(each.text) for each in route.wrappers):
        return True
    deciders = (call for test, _ in conditions_at(use) for call in _calls_behind(test))
    given = (each for call in deciders if call.name not in _ONLY_MEASURES for each in (*call.args, *call.keywords))
    return any(node.text == use.text and node is not use for each in given for node in each.find(type(use)))


def _calls_behind(test: Node) -> Iterator[ir.Call]:
    sources = (source_of(binding) for name in test.find(ir.Name) for binding in reaching(name))
    for node in (test, *filter(None, sources)):
        yield from () if isinstance(node, ir.Function) else node.find(ir.Call)
