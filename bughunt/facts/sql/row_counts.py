"""Reads of one row that can match several rows, or none."""

from __future__ import annotations

import re

from bughunt.concepts.queries.clauses import clauses_of
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.statements import statement_of
from bughunt.concepts.scripts import is_one_off
from bughunt.concepts.tables.table import Table
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.lookup import soft_delete_column, table_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, string_of

_NOT_PLAIN = Pattern(r"\bjoin\b|\bwhere\s+(\w+\.)?id\s*=")
_TAKES_ANY = frozenset({"first", "latest", "earliest"})
_RANDOM = frozenset({"token", "key", "uuid", "secret", "hash", "nonce", "url", "weblink", "default"})
_OUTSIDE = frozenset({"external", "resource", "remote", "provider", "stripe", "public"})
_LABELS = frozenset({"name", "slug", "code"})


def loose_lookup(repo: Repo, query: Query) -> tuple[Table, list[str]] | None:
    """The table and the one or two columns of a plain lookup, when nothing keeps those unique."""
    if query.sql is None and not (query.node.is_python and _TAKES_ANY.isdisjoint(words(query.node.name))):
        return None
    if (query.sql and _NOT_PLAIN.search(query.sql.filled())) or not _is_plain(repo, query):
        return None
    clauses = clauses_of(repo, query)
    columns = [each.column for each in clauses.filters if each.operator == "="]
    if not 0 < len(columns) <= 2 or "id" in columns or clauses.limit or clauses.has_unread_filters:
        return None
    is_seeded = any(_names_a_kind(each.value) for each in clauses.filters)
    table = None if is_seeded or is_one_off(query.node.module.path) else table_of(repo, query)
    if table is None or not table.primary_key:
        return None
    if (mark := soft_delete_column(table)) and any(table.column(each.column) is mark for each in clauses.filters):
        return None  # Among rows that are only marked as deleted, code keeps names unique where an index cannot.
    is_random = any(_tells_rows_apart(table, column, query) for column in columns)
    is_loose = not is_random and table.is_unique([each.column for each in clauses.filters]) is False
    return (table, columns) if is_loose else None


def _names_a_kind(value: ir.Node | None) -> bool:
    """A fixed string or an enum's member picks a row that the project itself has put there."""
    return bool(string_of(value)) or (isinstance(value, ir.Name | ir.Member) and dotted(value)[:1].isupper())


def _tells_rows_apart(table: Table, name: str, query: Query) -> bool:
    """Whether the column is unique in practice. A read that allows for no row is how code keeps a name so."""
    parts, keys = words(name), [column for key in table.foreign_keys for column in key.columns]
    is_outside_id = parts[-1:] == ("id",) and parts[0] in _OUTSIDE and table.sql_names([name])[0] not in keys
    is_generated = (column := table.column(name)) is not None and column.has_default and "char" in column.type
    return (
        is_outside_id
        or is_generated
        or not _RANDOM.isdisjoint(parts)
        or (query.rows == "optional" and not _LABELS.isdisjoint(parts))
    )


def range_counter(repo: Repo, query: Query) -> ir.Node | None:
    """The variable of a counting loop, when the query takes it for an id."""
    loop = query.node.enclosing(ir.Loop)
    is_range = loop and (loop.kind == "count" or (isinstance(loop.source, ir.Call) and loop.source.name == "range"))
    if loop is None or not is_range:
        return None
    values = (each.value for each in clauses_of(repo, query).filters if each.column in ("id", "pk"))
    names = (value for value in values if isinstance(value, ir.Name))
    sites = (loop, loop.step, loop.start_up)
    return next(
        (
            name
            for name in names
            if any(each.site in sites or each.site.parent is loop.start_up for each in reaching(name))
        ),
        None,
    )


def _is_plain(repo: Repo, query: Query) -> bool:
    if query.sql is None:
        role, first = query.steps[0]
        is_computed = role != "filter" and any(isinstance(each, ir.Call) for each in first.args)
        return query.is_whole and not is_computed and not query.has_step("join", "distinct", "aggregate", "group")
    statement = statement_of(repo, query)
    root = statement.root if statement else None
    return bool(
        root
        and len(root.sources) == 1
        and root.sources[0].table
        and not (root.aggregates or root.group or root.is_distinct or root.distinct_on)
    )


def is_curated(repo: Repo, table: Table) -> bool:
    """Whether its rows come only from staff: an admin site lists the model, and no other code makes one."""
    paths = repo.mentioning(table.model, Language.PYTHON) if table.library == "django" else []
    others = [path for path in paths if path.rpartition("/")[2] != "admin.py"]
    makes = re.compile(rf"(?<!class )\b{table.model}(\(|\.objects\.\w*create)|\bmodel\s*=\s*{table.model}\b")
    return len(others) < len(paths) and not any(makes.search(repo.text(path)) for path in others)
