"""What a router's `use` calls put before a path, and what middleware reads from a request."""

from __future__ import annotations

import re
from itertools import islice
from typing import NamedTuple

from bughunt.concepts.forms import listed_or_alone
from bughunt.concepts.routes.denials import DENIAL
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

Segments = tuple[str, ...]
_READS_KEY = Pattern(r"(?:input|params|body|query|data|args)(?:\.get)?\W{1,3}(\w+)")
_BARE_KEYS = ("id", "ids", "pk", "uuid", "slug")
_MOST_PARTS = 30


class _Use(NamedTuple):
    call: ir.Call
    listed: list[Node]


def used_before(repo: Repo, router: Node, place: Node, path: str) -> list[Node]:
    """The middleware and routers, as written, that the file gives to `router` above `place`. Resolves nothing."""
    uses, spelled, segments = _uses_in(repo, place.module), dotted(unchained(router)), _segments(path)
    keys = ((spelled, segments[:length]) for length in range(len(segments) + 1))
    earlier = {use.call: use for key in keys for use in uses.get(key, ()) if _is_above(use.call, place)}
    return [each for call in sorted(earlier, key=lambda call: call.end) for each in earlier[call].listed]


def _is_above(use: ir.Call, place: Node) -> bool:
    """On an earlier line, or earlier in the same chain."""
    return use.end <= place.start or (use.start == place.start and use.end < place.end)


@memoised
def _uses_in(repo: Repo, module: ir.Module) -> dict[tuple[str, Segments], list[_Use]]:
    """By router and path prefix."""
    uses: dict[tuple[str, Segments], list[_Use]] = {}
    for call in module.find(ir.Call, deep=True):
        if call.receiver and call.args and (call.name in ("use", "addHook") or _covers_subtree(call)):
            first = call.args[0]
            prefixes = [prefix for each in listed_or_alone(first) if (prefix := string_of(each))]
            is_prefixed = bool(prefixes) or isinstance(first, ir.Template | ir.Opaque | ir.Literal)
            use = _Use(call, [item for each in call.args[is_prefixed:] for item in listed_or_alone(each)])
            for prefix in prefixes if is_prefixed and call.name != "addHook" else [""]:
                uses.setdefault((dotted(unchained(call.receiver)), _segments(prefix)), []).append(use)
    return uses


def _covers_subtree(call: ir.Call) -> bool:
    """`router.all("/admin/*", guard)`."""
    is_named = not isinstance(call.args[-1], ir.Function)
    return call.name == "all" and is_named and (string_of(call.args[0]) or "").endswith("*")


def unchained(router: Node) -> Node:
    """The `app` of `app.use(a).use(b)`."""
    while isinstance(router, ir.Call) and router.name == "use" and router.receiver:
        router = router.receiver
    return router


def param_hooks(repo: Repo, route: Route) -> dict[str, Node]:
    """What `router.param(name, hook)` runs ahead of the route, by the name of each parameter in its path."""
    hooks = _param_calls(repo, route.node.module) if route.router and route.path else ()
    named = ((string_of(each.args[0]), each) for each in hooks if dotted(each.receiver) == dotted(route.router))
    return {
        name: each.args[1] for name, each in named if name and re.search(rf":{re.escape(name)}\b", route.path or "")
    }


@memoised
def _param_calls(repo: Repo, module: ir.Module) -> list[ir.Call]:
    calls = module.find(ir.Call, deep=True) if module.holds(b".param(") else ()
    return [call for call in calls if call.name == "param" and len(call.args) == 2]


def _segments(path: str) -> Segments:
    return tuple(":" if part[0] == ":" else part for part in path.split("/") if part.strip("*"))


@memoised
def keys_read_by(repo: Repo, wrapper: Node) -> frozenset[str]:
    """The request's keys that a middleware, decorator or base procedure reads for itself, if it can refuse."""
    texts = (each.text for each in _code_of(repo, wrapper) if isinstance(each, ir.Function))
    return frozenset(key for text in texts if DENIAL.search(text) for key in _READS_KEY.regex.findall(text))


def wrapper_mentions(repo: Repo, wrapper: Node, key: str) -> bool:
    """Whether it, or its code, names a key of the request. A bare `id` counts only where it is read or passed."""
    texts = [wrapper.text, *(each.text for each in _code_of(repo, wrapper))]
    if key in _BARE_KEYS:
        is_passed = re.search(rf"['\"]{key}['\"]", wrapper.text) is not None
        return is_passed or any(key in _READS_KEY.regex.findall(text) for text in texts)
    return any(re.search(rf"\b{re.escape(key)}\b", text) for text in texts)


@memoised
def _code_of(repo: Repo, wrapper: Node) -> list[ir.Function | ir.Class]:
    """The function or class that a wrapper names, or those that it is built from."""
    pending, found = [wrapper], []
    for node in islice(pending, _MOST_PARTS):
        definition = definition_of(repo, node)
        if isinstance(definition, ir.Function | ir.Class):
            found.append(definition)
        elif isinstance(definition, ir.Call):
            pending += [definition.receiver or definition.callee, *definition.args]
            pending += [definition.callee] if definition.receiver else []
    return found
