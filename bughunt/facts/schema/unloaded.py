"""Relations that a row's query did not load, and that cannot be fetched when they are read."""

from __future__ import annotations

import re

from bughunt.concepts.queries.absence import is_dereferenced, is_tested
from bughunt.concepts.queries.query import Query
from bughunt.concepts.tables.table import Table
from bughunt.facts.schema.loaded_rows import LoadedRow
from bughunt.facts.schema.querysets import queried_by
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.manifests import version_of
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of, user_of

_SERVES_ASGI = "get_asgi_application"
"""It came with the check, in Django 3.0."""


def failure_of_unloaded(repo: Repo, row: LoadedRow, read: ir.Member) -> str | None:
    """What happens at this read of one of the row's relations, if it certainly fails."""
    if row.table.library == "django":
        is_failing = not row.table.relations[read.name].is_many and _is_left_out_by_django(repo, row, read.name)
        return "Django raises `SynchronousOnlyOperation`" if is_failing else None
    query = row.query
    if query is None or not query.is_whole:
        return None
    if row.table.library == "sqlalchemy":
        return "SQLAlchemy raises `MissingGreenlet`" if _is_left_out_by_session(query, row.table, read.name) else None
    is_used = is_dereferenced(read) or (isinstance(read.parent, ir.Loop) and read.parent.source is read)
    is_failing = is_used and not is_tested(read) and _is_left_out_by_options(query, row.table, read.name)
    return "it is undefined, and this throws a TypeError" if is_failing else None


def _is_left_out_by_django(repo: Repo, row: LoadedRow, name: str) -> bool:
    call = row.source
    if not isinstance(call, ir.Call) or call.name not in ("aget", "afirst", "alast", "aget_object_or_404"):
        return False
    rows = queried_by(repo, call)
    if rows is None or not rows.is_seen:
        return False
    for step in (each for each in rows.steps if each.name.endswith("_related")):
        if not step.args or any(name in (string_of(each) or name) for each in step.args):
            return False
    is_from_a_parent = not re.search(r"\.objects\b|_404", " ".join(each.text for each in (call, *rows.steps)))
    return not is_from_a_parent and not allows_blocking_queries(repo, call)


def _is_left_out_by_session(query: Query, table: Table, name: str) -> bool:
    """One row may be at hand in the session already; a collection must always be fetched."""
    relation = table.relations[name]
    sending = (call for role, call in query.steps if role == "send" or call.name == "get")
    is_async = any(isinstance(user_of(call)[0], ir.Await) for call in sending)
    is_asked_for = query.has_step("eager") or any(call.argument(None, "options") for _, call in query.steps)
    return is_async and relation.is_many and relation.is_lazy and not is_asked_for


def _is_left_out_by_options(query: Query, table: Table, name: str) -> bool:
    option, relation = query.traits.get("eager_option"), table.relations[name]
    if option is None or len(query.steps) > 1 or relation.is_lazy or "eager" in relation.node.text:
        return False
    if "scope" in table.node.text.lower() or not {"select", "join", "loadRelationIds"}.isdisjoint(query.options):
        return False
    asked = query.options.get(option)
    if asked is None:
        return True
    is_written_out = isinstance(asked, ir.List | ir.Record) and not asked.find(ir.Name)
    return is_written_out and name not in asked.text


def allows_blocking_queries(repo: Repo, query: ir.Call) -> bool:
    """Whether Django may send them from coroutines too: it is older than the check, or the project turns that off."""
    if version := version_of(repo, "django", query.module.path):
        has_check = version >= (3,)
    else:
        is_async_api = query.name.startswith(("aget", "afirst", "alast"))
        has_check = (
            is_async_api or is_in_full_sight(repo, query) or bool(repo.mentioning(_SERVES_ASGI, Language.PYTHON))
        )
    if not has_check:
        return True
    return any(repo.mentioning("DJANGO_ALLOW_ASYNC_UNSAFE", each) for each in (Language.PYTHON, Language.TEXT))
