"""The server data that a front end caches by key, as TanStack Query and tRPC do."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.state.caches import Memo
from bughunt.concepts.state.roles import calls_in_role
from bughunt.resolve.constants import options_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, string_of

_SAME_FOR_A_PAGE = frozenset(
    {"token", "auth", "csrf", "headers", "prefix", "base", "api", "axios", "http", "trpc", "service", "on", "set"}
)


class Keyed(NamedTuple):
    """`key` holds the constant parts at the start of the key: `("post", "list")` for `api.post.list`."""

    node: ir.Call
    key: tuple[str, ...]

    def covers(self, other: Keyed) -> bool:
        return other.key[: len(self.key)] == self.key

    @property
    def label(self) -> str:
        return ".".join(self.key)


def client_queries(repo: Repo, within: ir.Node, role: str = "client_query") -> list[Keyed]:
    keyed = (Keyed(call, _path(call) or _listed_key(repo, call)) for call in calls_in_role(repo, within, role))
    return [each for each in keyed if each.key]


def query_memos(repo: Repo, module: ir.Module) -> Iterator[Memo]:
    """Each query that names its own key and function, as the cache that it is."""
    for call in calls_in_role(repo, module, "client_query") if module.holds(b"queryFn") else ():
        options = call.argument(0)
        if isinstance(options, ir.Record) and (key := options.get("queryKey")) and (load := options.get("queryFn")):
            yield Memo(call, call.callee, key, load, _SAME_FOR_A_PAGE)


def refreshes_in(repo: Repo, within: ir.Node) -> list[Keyed]:
    """Invalidations, refetches and direct updates. An empty key covers everything, or could not be read."""
    found = [Keyed(call, _listed_key(repo, call)) for call in calls_in_role(repo, within, "invalidation")]
    for call in within.find(ir.Call, deep=True):
        if call.name == "setQueryData":
            found.append(Keyed(call, _listed_key(repo, call)))
        elif call.name in ("invalidate", "refetch", "setData") and call.receiver:
            found.append(Keyed(call, _path(call)))
    return found


def _path(call: ir.Call) -> tuple[str, ...]:
    return tuple(dotted(call.receiver).split(".")[1:])


def _listed_key(repo: Repo, call: ir.Call) -> tuple[str, ...]:
    first = call.argument(0)
    key = definition_of(repo, options_of(repo, first).values.get("queryKey") or first) if first else None
    parts = [string_of(item) for item in (key.items if isinstance(key, ir.List) else [key])]
    return tuple(filter(None, parts[: parts.index(None) if None in parts else len(parts)]))
