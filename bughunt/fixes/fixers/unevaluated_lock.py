"""Runs the locking query."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir
from bughunt.api.queries import Query
from bughunt.fixes.edits import Edit, inserted
from bughunt.fixes.expressions import awaited, wrapped
from bughunt.fixes.python import BODY


def fix(repo: Repo, finding: Finding, query: Query) -> Iterator[Edit]:
    if query.library == "django":
        holder, source = query.node.parent, query.node.module.source
        opening = len(source[: query.node.start].rstrip()) - 1
        is_bracketed = isinstance(holder, ir.Assign) and source[opening : opening + 1] == b"("
        yield inserted(query.node, opening, "list") if is_bracketed else wrapped(query.node, f"list({BODY})")
    elif query.library == "sqlalchemy" and "query" in query.node.text:
        yield wrapped(query.node, f"{BODY}.all()")
    elif query.library in ("knex", "drizzle"):
        yield awaited(query.node)
