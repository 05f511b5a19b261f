"""Moves the guard to just before the handler, with the middleware that it follows."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, dotted, ir
from bughunt.api.routes import Route
from bughunt.fixes.edits import Edit, inserted


def fix(repo: Repo, finding: Finding, route: Route) -> Iterator[Edit]:
    guard, module = finding.node, finding.node.module
    if guard.is_python:
        decorators = route.handler.decorators
        registering = [each for each in decorators if dotted(each) == dotted(route.node)]
        if guard in decorators and registering:
            start, end = module.line_starts[guard.line - 1], module.line_starts[guard.end_line]
            yield Edit(module.path, start, end, "")
            yield inserted(guard, module.line_starts[registering[-1].end_line], guard.spot(start, end).text)
    elif isinstance(call := guard.parent, ir.Call) and guard in route.trailing:
        handler = call.args[-len(route.trailing) - 1]
        moved = "".join(f"{each.text}, " for each in route.trailing if each.start <= guard.start)
        yield from (inserted(guard, handler.start, moved), Edit(module.path, handler.end, guard.end, ""))
