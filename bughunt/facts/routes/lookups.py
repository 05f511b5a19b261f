"""Calls that pick rows by nothing but an id, in a query of their own or through a service or repository."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.finder import queries, query_of
from bughunt.concepts.queries.query import Filter, Query
from bughunt.concepts.routes.caller import caller_in
from bughunt.concepts.routes.guards import guards_in
from bughunt.concepts.tables.table import Table
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.lookup import table_named, table_of
from bughunt.facts.schema.models import table_of_model
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.dataflow import depends_on_site
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

BY_ID_ALONE = Pattern(r"\bwhere\s+(\w+\.)?id\s*=\s*[^\s]+\s*(;|$|returning|limit)")
_COMPARED = Pattern(r"(\w+)\W?\s*=")
_ID_WORDS = frozenset({"id", "ids", "pk", "pks", "uid", "uuid", "slug"})
_MODEL_GETTER = Pattern(r"(get|find|one|delete|remove)_?by_?(id|pk)(_?or_?\w+|And(Update|Delete))?")
_DEPTH = 2


class Link(NamedTuple):
    column: str
    node: Node
    """Where it is declared, or filtered on."""


class Lookup(NamedTuple):
    call: ir.Call
    key: Node
    """The id, as the call is given it."""
    source: Query | Node
    """The query that takes the id, here or in a helper; or the model whose generic getter does."""

    @property
    def is_write(self) -> bool:
        return isinstance(self.source, Query) and self.source.is_write

    @property
    def query_node(self) -> Node:
        return self.source.node if isinstance(self.source, Query) else self.call

    @property
    def column(self) -> str:
        """What the id is compared with."""
        varying = _varying(self.source) if isinstance(self.source, Query) else []
        return varying[0].column if varying else "id"

    @property
    def model(self) -> str:
        """The table or model as the code names it."""
        return self.source.table or "" if isinstance(self.source, Query) else dotted(self.source).rpartition(".")[2]


def is_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(name)[-1:])


def id_stem(name: str) -> str:
    """What it is the id of: "project" for `projectId`, `project_pk`, `projectPublicId` and `project`."""
    return "".join(words(name)[:-1]).removesuffix("public") if is_id(name) else "".join(words(name))


def lookup_by(repo: Repo, call: ir.Call, key: Node, depth: int = _DEPTH) -> Lookup | None:
    """If the call reads, changes or deletes rows by `key`, one of its arguments, and by nothing else that varies."""
    if query := query_of(repo, call):
        return Lookup(call, key, query) if _is_by_key_alone(query, key) else None
    if not depth or not is_id(key.text) or not any(each.contains(key) for each in (*call.args, *call.keywords)):
        return None
    callee = callee_of(repo, call)
    if callee is not None and not _is_plain(repo, callee):
        return None
    if _MODEL_GETTER.fullmatch(call.name) and call.receiver and table_of_model(repo, call.receiver):
        return Lookup(call, key, call.receiver)
    if callee is None:
        return None
    params = [param for param, argument in arguments_by_param(call, callee).items() if argument.contains(key)]
    for inner in sorted(callee.find(ir.Call), key=lambda each: (each.start, -each.end)) if params else ():
        given = [each for each in inner.find(ir.Name) if is_id(each.id) and depends_on_site(each, params[0])]
        if given:  # Only the helper's first use counts: that may be the one that vets the id.
            found = lookup_by(repo, inner, given[-1], depth - 1)
            return Lookup(call, key, found.source) if found else None
    return None


def referring_columns(repo: Repo, lookup: Lookup) -> dict[str, Link]:
    """By what they refer to, the columns of the rows that the id names: from the schema, or from queries nearby."""
    table = _table_sought(repo, lookup)
    keyed = {name for key in table.foreign_keys for name in key.columns} if table else set()
    columns = table.columns.values() if table else ()
    links = [Link(each.attribute, each.node) for each in columns if each.name in keyed or _refers(each.name)]
    if not links and not id_stem(lookup.column):
        return _filtered_links(repo, lookup.query_node.module, lookup.model)
    return _by_stem(links)


@memoised
def _filtered_links(repo: Repo, module: ir.Module, model: str | None) -> dict[str, Link]:
    filters = (each for query in queries(repo, module) if query.table == model for each in filters_of(query))
    return _by_stem([Link(each.column, each.node) for each in filters if _refers(each.column)])


def _by_stem(links: list[Link]) -> dict[str, Link]:
    return {id_stem(each.column): each for each in reversed(links)}


def filters_of(query: Query) -> list[Filter]:
    """With the columns that the WHERE of raw SQL compares."""
    columns = _COMPARED.regex.findall(query.sql.filled().lower().partition("where")[2]) if query.sql else ()
    return [*query.filters, *(Filter(column, "=", None, query.node) for column in columns)]


def _refers(column: str) -> bool:
    return is_id(column) and bool(id_stem(column))


def _table_sought(repo: Repo, lookup: Lookup) -> Table | None:
    """For a filter on a foreign key, the table that it refers to."""
    source = lookup.source
    table = table_of(repo, source) if isinstance(source, Query) else table_of_model(repo, source)
    if table is None or not id_stem(lookup.column):
        return table
    columns = table.sql_names([lookup.column])
    target = next((each.target for each in table.foreign_keys if each.columns == columns), None)
    return table_named(repo, target, lookup.call.module.path) if target else None


def _varying(query: Query) -> list[Filter]:
    return [each for each in query.filters if not isinstance(each.value, ir.Literal)]


def _is_by_key_alone(query: Query, key: Node) -> bool:
    if query.kind not in ("select", "update", "delete") or query.rows == "count":
        return False
    if query.sql:
        last = max(query.node.find(ir.Name), key=lambda each: each.end)
        return bool(BY_ID_ALONE.search(query.sql.filled())) and key.contains(last)
    varying = _varying(query)
    if query.has_unread_filters or not query.is_whole or len(varying) != 1:
        return False
    column, operator, value, _, _ = varying[0]
    return is_id(column) and operator in ("=", "in") and value is not None and value.contains(key)


def _is_plain(repo: Repo, helper: ir.Function) -> bool:
    """Whether it cannot be finding out for itself whose row it is."""
    is_wrapped = any(dotted(each) not in ("classmethod", "staticmethod") for each in helper.decorators)
    compares = any(
        op.operator in ("==", "!=") and not any(isinstance(each, ir.Literal) for each in op.operands)
        for branch in helper.find(ir.If)
        for op in branch.test.find(ir.Op)
    )
    return not (is_wrapped or compares or caller_in(repo, helper.body) or guards_in(repo, helper, 1))
