"""Places that go through a query's rows, and the attributes that are loaded row by row there."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from bughunt.concepts.iterations import iterations
from bughunt.concepts.queries.list_views import cuts_pages, listed_rows
from bughunt.concepts.queries.query import Query
from bughunt.concepts.tables.reading import class_value, outside_bases
from bughunt.concepts.tables.table import Column, Relation, Table
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.querysets import manager_classes
from bughunt.facts.schema.relations import related_table, relation_of
from bughunt.facts.schema.rows import (
    Read,
    item_uses,
    modules_calling,
    offered_queries,
    query_behind,
    reads_in,
    reads_of,
)
from bughunt.facts.schema.serialisers import list_serialiser, serialised_reads
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.calls import explicit_params
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import is_discarded, next_call, string_of

_LOADS_FOR_SERIALISER = Pattern(r"prefetch|eager|optimi[sz]")
_STAFF_ONLY = Pattern(r"(staff|admin|superuser|moderator|editor)(?!\w*ReadOnly)")
_ROW_FIELDS = frozenset(
    {"name", "title", "email", "username", "first_name", "last_name", "full_name", "slug", "price", "address", "phone"}
)
_CHOICE_WORDS = frozenset({"status", "state", "kind", "type", "role", "level", "priority"})
"""An enumeration's member has a `name` too."""
_FILE_WORDS = frozenset({"file", "image", "photo", "picture", "avatar", "logo", "attachment", "document", "cover"})


class RowPass(NamedTuple):
    """One pass over the rows of `query`. `reads` gives what is read from each, once their table is known."""

    query: Query
    node: Node
    reads: Callable[[Table], Iterable[Read]]
    is_listing: bool = False
    """Whether a paginator or a view that pages goes through them."""
    may_be_brief: bool = False
    """Whether they are one parent's, and nothing shows that they fill a page."""


def row_passes(repo: Repo, module: ir.Module) -> list[RowPass]:
    """One for each query that is wholly in sight, however often its rows are gone through."""
    by_query: dict[Node, list[RowPass]] = {}
    afar = (
        each
        for method, _ in offered_queries(repo, module)
        for caller in modules_calling(repo, method)
        for each in (_passes(repo, caller) if caller is not module else ())
        if (start := each.query.steps[0].call).module is module and method.contains(start)
    )
    for each in (*_passes(repo, module), *afar):
        if each.query.is_whole:
            by_query.setdefault(each.query.steps[0].call, []).append(each)
    return [
        max(passes, key=lambda each: each.is_listing)._replace(reads=partial(_all_reads, passes))
        for passes in by_query.values()
    ]


def _all_reads(passes: list[RowPass], table: Table) -> Iterator[Read]:
    return (read for each in passes for read in each.reads(table))


@memoised
def _passes(repo: Repo, module: ir.Module) -> list[RowPass]:
    return list(_found_passes(repo, module))


def _found_passes(repo: Repo, module: ir.Module) -> Iterator[RowPass]:
    """Loops, serialisers of many rows, list views, and paginators that are handed a function for each row."""
    for iteration in iterations(repo, module):
        if query := query_behind(repo, iteration.collection):
            uses = item_uses(iteration)
            if iteration.item is None:
                yield from _handed(repo, query, iteration.body, iteration.node)
            elif not any(map(_is_worked_on, uses)):
                yield RowPass(query, iteration.node, partial(reads_of, repo, holders=uses))
    for call in module.find(ir.Call, deep=True) if module.is_python else ():
        is_many, is_paged = call.argument(None, "many"), "paginat" in call.name.lower()
        if is_many and call.function and any(f"{call.name}=" in each.text for each in call.function.decorators):
            continue  # An action names a serialiser of its own.
        pager = _pager_behind(call.args[0]) if is_many and call.args else None
        if pager and (query := query_behind(repo, pager.args[0])):
            is_listing = not _is_for_staff(repo, call.enclosing(ir.Class, across_functions=True))
            for page in _handed(repo, query, call.callee, call, is_listing=is_listing):
                yield page._replace(may_be_brief=_is_of_one_parent(query))
        elif call.args and (is_many or is_paged) and (query := query_behind(repo, call.args[0])):
            for each in [call.callee] if is_many else [*call.args[1:], *(field.value for field in call.keywords)]:
                yield from _handed(repo, query, each, call, is_listing=is_paged)
    for view in module.find(ir.Class) if module.holds(b"serializer_class") else ():
        yield from _listed_by_view(repo, view)


def _listed_by_view(repo: Repo, view: ir.Class) -> Iterator[RowPass]:
    """A REST framework view that leaves its list to the framework."""
    sources = listed_rows(repo, view)
    if not sources or not (serialiser := list_serialiser(repo, view)):
        return
    if any(_LOADS_FOR_SERIALISER.search(base) for base in outside_bases(repo, view)):
        return
    for rows in sources:
        if (query := query_behind(repo, rows)) and not query.has_step("empty"):
            is_listing = cuts_pages(repo, view) and not _is_for_staff(repo, view)
            is_brief = _is_of_one_parent(query) and "pagination_class" not in declared_members(view)
            for each in _handed(repo, query, serialiser, rows, is_listing=is_listing):
                yield each._replace(may_be_brief=is_brief)


def _is_for_staff(repo: Repo, view: ir.Class | None) -> bool:
    permissions = class_value(repo, view, "permission_classes")
    return bool(permissions and _STAFF_ONLY.search(permissions.text))


def _is_of_one_parent(query: Query) -> bool:
    return any(each.operator == "=" and each.is_required for each in query.filters)


def _pager_behind(page: Node) -> ir.Call | None:
    """The call that cuts a page from its first argument, if nothing is loaded into the page afterwards."""
    bindings = reaching(page) if isinstance(page, ir.Name) else []
    site = bindings[0].site if len(bindings) == 1 else None
    call = site.value if isinstance(site, ir.Assign) else None
    is_pager = isinstance(call, ir.Call) and call.args and "paginat" in call.name.lower()
    return (
        call if is_pager and isinstance(call, ir.Call) and "prefetch_related_objects" not in page.scope.text else None
    )


def _is_worked_on(row: Node) -> bool:
    """A loop that saves each row, or queries through its methods, sends queries for each one in any case."""
    call = next_call(row)
    return call is not None and (is_discarded(call) or next_call(call) is not None)


def _handed(repo: Repo, query: Query, reader: Node, entry: Node, *, is_listing: bool = False) -> Iterator[RowPass]:
    value = resolve(repo, reader)
    if isinstance(value, ir.Class):
        yield RowPass(query, entry, partial(serialised_reads, repo, serialiser=value, entry=entry), is_listing)
    elif isinstance(value, ir.Function) and (params := explicit_params(value)):
        yield RowPass(query, entry, partial(reads_in, repo, param=params[0], entry=entry), is_listing)


def assumed_model(repo: Repo, rows: RowPass) -> Table | None:
    """Stands in for a model that is not in the repository: `row.author.email` shows `author` to be a link."""
    query = rows.query
    if not query.traits.get("loads_lazily") or not query.table or not query.table[0].isupper():
        return None
    if not is_in_full_sight(repo, rows.node):
        return None  # The model is somewhere, and may load anything eagerly.
    table = Table(query.table, query.node)
    table.model, table.library = query.table, query.library
    for name, node, _ in list(rows.reads(table)):
        is_row = isinstance(node.parent, ir.Member) and node.parent.name in _ROW_FIELDS and not next_call(node)
        is_manager = name.endswith("_set") or (
            query.library == "django" and node.parent and node.parent.text.endswith(".all")
        )
        if query.library == "sequelize":
            is_awaited = isinstance(node.parent, ir.Call) and (
                isinstance(node.parent.parent, ir.Await) or "Promise.all" in rows.node.statement.text
            )
            if is_awaited and len(parts := words(name)) == 2 and parts[0] == "get":
                table.relations[parts[1]] = Relation(parts[1], "", True, node, is_lazy=True)
        elif is_manager or (is_row and name.islower() and (_FILE_WORDS | _CHOICE_WORDS).isdisjoint(words(name))):
            table.relations[name] = Relation(name, "", not is_row, node, is_lazy=True)
        elif name in _ROW_FIELDS or any(name == string_of(each) for _, call in query.steps for each in call.args):
            table.add(Column(name, name, "", None, False, node))
    return table if table.relations or table.columns else None


def lazy_attribute(repo: Repo, table: Table, query: Query, read: Read) -> str | None:
    """The relation or deferred column that this read sends a query for."""
    name = read.name
    if table.library == "sequelize":
        getters = {f"get{each[:1].upper()}{each[1:]}": each for each in table.relations}
        return getters.get(name)
    asked = " ".join(step.call.text.rpartition(step.call.name)[2] for step in query.steps if step.role == "eager")
    if "relations" in query.options or _asks_for_all(query) or re.search(rf"\b{re.escape(name)}(\b|__)", asked):
        return None
    if "__" in name.strip("_"):
        return name if _is_lazy_beyond(repo, table, read, asked) else None
    column = table.column(name)
    if column and name not in table.relations:
        return (
            name
            if column.name not in table.primary_key and (column.is_deferred or _is_left_out(query, name, asked))
            else None
        )
    relation = relation_of(repo, table, name)
    if relation is None or not relation.is_lazy or _is_pinned(table, query, name):
        return None
    return name if table.library != "django" or _sends_query(relation, read) else None


def _sends_query(relation: Relation, read: Read) -> bool:
    """Django's related manager sends nothing by itself."""
    follower = next_call(read.node)
    is_manager = relation.is_many and isinstance(read.node, ir.Member)
    return not is_manager or (follower is not None and follower.name in ("all", "count", "exists"))


def _is_lazy_beyond(repo: Repo, table: Table, read: Read, asked: str) -> bool:
    """For `a__b`, where the query loads `a` by its name alone. Django links a prefetched row back to its parent."""
    near, _, far = read.name.partition("__")
    first = relation_of(repo, table, near) if "Prefetch" not in asked and near in asked else None
    other = related_table(repo, first) if first else None
    second = relation_of(repo, other, far) if other else None
    if not (first and other and second and second.is_lazy) or far == first.reverse or second.target == table.model:
        return False
    return _sends_query(second, read) and not any("_related(" in each.text for each in manager_classes(repo, other))


def _asks_for_all(query: Query) -> bool:
    """An eager step with no arguments, or with ones that are chosen elsewhere."""
    calls = [step.call for step in query.steps if step.role == "eager"]
    return any(not call.args or not all(isinstance(each, ir.Literal | ir.Call) for each in call.args) for call in calls)


def _is_pinned(table: Table, query: Query, relation: str) -> bool:
    """SQLAlchemy loads the one row that all of them refer to only once."""
    pinned = (each.column for each in query.filters if each.operator == "=" and each.is_required)
    return table.library == "sqlalchemy" and any(column in (relation, f"{relation}_id") for column in pinned)


def _is_left_out(query: Query, name: str, asked: str) -> bool:
    for call in (step.call for step in query.steps if step.role == "defer"):
        names = [string_of(each) for each in call.args]
        is_listed = any(
            (each or "").partition("__")[0].removesuffix("_id") == name.removesuffix("_id") for each in names
        )
        if None not in names and is_listed != (call.name == "only"):
            return True
    return bool(re.search(r"[(,]\s*load_only\(", asked))
