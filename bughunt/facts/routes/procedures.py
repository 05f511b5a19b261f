"""The name by which a client calls a tRPC procedure."""

from __future__ import annotations

from bughunt.facts.callers import MAX_FILES, mentions_in
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_MAX_NESTING = 6


def procedure_name(repo: Repo, procedure: Node) -> str:
    """The keys that lead to it from the outermost router, as in `orders.cancel`. It searches the repository."""
    keys: list[str] = []
    while len(keys) < _MAX_NESTING and (field := _field_holding(repo, procedure)) and (record := field.parent):
        keys.insert(0, field.key or "")
        procedure = record.parent if isinstance(record.parent, ir.Call) else record
    return ".".join(keys)


@memoised
def _field_holding(repo: Repo, value: Node) -> ir.Field | None:
    holder, home = value.parent, value.module
    if not isinstance(holder, ir.Assign):
        return holder if isinstance(holder, ir.Field) else None
    name = holder.target.text
    modules = filter(None, map(repo.module, repo.mentioning(name, home.language)[:MAX_FILES]))
    for mention in (each for module in modules for each in mentions_in(module, name)):
        if isinstance(mention.parent, ir.Field) and definition_of(repo, mention) is value:
            return mention.parent
    return None
