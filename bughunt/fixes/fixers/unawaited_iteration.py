"""Waits for all the calls together, as they already run together."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, definition_of, ir
from bughunt.api.asynchrony import Batch
from bughunt.fixes.edits import Declined, Edit, inserted, replaced
from bughunt.fixes.expressions import awaited, python_import, require_async, wrapped
from bughunt.fixes.python import BODY


def fix(repo: Repo, finding: Finding, batch: Batch) -> Iterator[Edit]:
    node = batch.node
    if batch.fate == "tested":
        raise Declined("the results must be awaited first, and then matched with their items")
    if batch.fate == "nested":
        holder = node.parent
        is_only = isinstance(holder, ir.List) and len(holder.items) == 1
        if holder and is_only:
            yield replaced(holder, holder.text[1:-1])
        elif isinstance(holder, ir.List) or node.is_python:
            yield inserted(node, node.start, "*" if node.is_python else "...")
        else:
            yield wrapped(node, f"Promise.all({BODY})")
        return
    require_async(node)
    if isinstance(node.parent, ir.Assign) and batch.fate != "dropped":
        raise Declined("the promises are kept in a variable, and may be meant to be awaited later")
    together = f"Promise.all({BODY})"
    if node.is_python:
        name, imports = python_import(node, "asyncio")
        together = f"{name}.gather(*{BODY})"
        yield from imports
    if isinstance(node, ir.Call) and batch.verb == "forEach":
        items = batch.collection.text
        is_array = not any(word in definition_of(repo, batch.collection).text[:9] for word in ("new Set", "new Map"))
        if not is_array or node.text[len(items) :].startswith("?."):
            raise Declined(f"`{items}` may not be an array")
        mapped = node.callee.text.removesuffix("forEach") + "map" + node.text[len(node.callee.text) :]
        yield replaced(node, f"await Promise.all({mapped})")
    else:
        yield wrapped(node, together) if batch.fate == "awaited" else awaited(node, together)
