"""One row that a function has loaded, and what may be read from it."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.orm_chains import vocabulary as vocabulary_of_queries
from bughunt.concepts.queries.query import Query
from bughunt.concepts.tables.reading import vocabulary
from bughunt.concepts.tables.table import Table
from bughunt.facts.schema.lookup import model_of_query
from bughunt.facts.schema.querysets import SHORTCUTS, is_overridden, queryset_of, row_of
from bughunt.facts.schema.rows import gives_models
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import unawaited, user_of

_OF_LISTS = frozenset({"length", "keys", "values", "entries", "filter", "index", "count", "sort", "at", "data", "rows"})


def is_field_of_one_row(repo: Repo, query: Query, read: Node | None) -> bool:
    """Whether a member taken from all of a query's rows exists only on each of them."""
    if not isinstance(read, ir.Member) or read.name in _OF_LISTS:
        return False
    if query.library == "django":
        rows = None if read.name in vocabulary(repo, "django")["queryset_attributes"] else _queryset_under(repo, read)
        table = rows if rows and not is_overridden(repo, rows, read.name) else None
    else:
        is_list = query.node.name == "all" if read.is_python else isinstance(user_of(query.node)[0], ir.Await)
        table = model_of_query(repo, query) if is_list and "Count" not in query.node.name else None
    return table is not None and (read.name in ("save", "pk", *table.relations) or table.column(read.name) is not None)


def _queryset_under(repo: Repo, read: ir.Member) -> Table | None:
    is_step = read.name in vocabulary(repo, "django")["gives"]["rows"].split()
    rows = None if is_step else queryset_of(repo, read.base)
    return rows.table if rows else None


class LoadedRow(NamedTuple):
    table: Table
    source: Node
    """The call that loads it, or the loop that goes through it."""
    query: Query | None


def loaded_row(repo: Repo, name: ir.Name) -> LoadedRow | None:
    """For a variable that only a query in its own function can have set."""
    bindings = [each for each in reaching(name) if not each.is_bare_declaration]
    site = bindings[0].site if len(bindings) == 1 and bindings[0].site.scope is name.scope else None
    source = unawaited(site.value) if isinstance(site, ir.Assign) and site.value else site
    if not isinstance(source, ir.Call | ir.Loop) or not _may_load(repo, source):
        return None
    query = query_of(repo, source) if isinstance(source, ir.Call) else None
    if name.is_python and (table := row_of(repo, name)):
        return LoadedRow(table, source, query)
    if query is None or query.sql or bindings[0].keys or query.library == "django":
        return None
    is_one = query.kind == "select" and query.rows in ("one", "first", "optional") and gives_models(query)
    table = model_of_query(repo, query) if is_one else None
    return LoadedRow(table, source, query) if table else None


def _may_load(repo: Repo, source: ir.Call | ir.Loop) -> bool:
    """A cheap test by names, which spares resolving every variable in the file."""
    if isinstance(source, ir.Loop):
        return source.module.holds(b".objects.")
    return source.name in vocabulary_of_queries(repo, source.module.language)[0] or source.name in SHORTCUTS
