"""What a router's `use` calls put before a path, and what middleware reads from a request."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from bughunt.concepts.routes.guards import DENIAL
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

Segments = tuple[str, ...]
_READS_KEY = Pattern(r"(?:input|params|body|query|data|args)(?:\.get)?\W{1,3}(\w+)")
_MOST_PARTS = 20


class _Use(NamedTuple):
    call: ir.Call
    listed: list[Node]


def used_before(repo: Repo, router: Node, place: Node, path: str) -> list[Node]:
    """The middleware and routers, as written, that the file gives to `router` above `place`. Resolves nothing."""
    uses, spelled, segments = _uses_in(repo, place.module), dotted(router), _segments(path)
    keys = ((spelled, segments[:length]) for length in range(len(segments) + 1))
    earlier = {use.call: use for key in keys for use in uses.get(key, ()) if use.call.end <= place.start}
    return [each for call in sorted(earlier, key=lambda call: call.end) for each in earlier[call].listed]


@memoised
def _uses_in(repo: Repo, module: ir.Module) -> dict[tuple[str, Segments], list[_Use]]:
    """By router and path prefix."""
    uses: dict[tuple[str, Segments], list[_Use]] = {}
    for call in module.find(ir.Call, deep=True):
        if call.name in ("use", "addHook") and call.receiver and call.args:
            first = call.args[0]
            prefixes = [prefix for each in _items(first) if (prefix := string_of(each))]
            is_prefixed = bool(prefixes) or isinstance(first, ir.Template | ir.Opaque | ir.Literal)
            use = _Use(call, [item for each in call.args[is_prefixed:] for item in _items(each)])
            for prefix in prefixes if is_prefixed and call.name == "use" else [""]:
                uses.setdefault((dotted(call.receiver), _segments(prefix)), []).append(use)
    return uses


def _items(node: Node) -> list[Node]:
    return node.items if isinstance(node, ir.List) else [node]


def _segments(path: str) -> Segments:
    return tuple(":" if part[0] == ":" else part for part in path.split("/") if part.strip("*"))


@memoised
def keys_read_by(repo: Repo, wrapper: Node) -> frozenset[str]:
    """The request's keys that a middleware, decorator or base procedure reads for itself, if it can refuse."""
    pending = [wrapper]
    keys: set[str] = set()
    for node in islice(pending, _MOST_PARTS):
        definition = definition_of(repo, node)
        if isinstance(definition, ir.Function):
            text = definition.text
            keys.update(_READS_KEY.regex.findall(text) if DENIAL.search(text) else ())
        elif isinstance(definition, ir.Call):
            pending += [definition.receiver or definition.callee, *definition.args]
    return frozenset(keys)
