"""Sends that reach every connected client."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.iterations import iterations
from bughunt.concepts.sockets.events import Emit, emits
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.shapes import dotted

_PICKS_NOBODY = Pattern(r".*\.readyState\b.*|\w+ !?=+ \w+")


def broadcasts(repo: Repo, module: ir.Module) -> Iterator[Emit]:
    """Emits with no room, and loops that send to all of a `ws` server's `clients`, whose `event` is ""."""
    yield from (emit for emit in emits(repo, module) if emit.is_broadcast and emit.event)
    for loop in iterations(repo, module) if module.holds(b".clients") else ():
        if not dotted(loop.collection).endswith(".clients"):
            continue
        for call in loop.body.find(ir.Call):
            tests = (test for test, _ in conditions_at(call) if loop.body.contains(test))
            if call.name == "send" and call.args and all(_PICKS_NOBODY.fullmatch(test.text) for test in tests):
                yield Emit(call, "", [], call.args[:1], None)
