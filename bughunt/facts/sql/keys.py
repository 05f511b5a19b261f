"""How a statement's conditions use the schema's keys."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.statements import Statement
from bughunt.concepts.tables.table import ForeignKey, Table
from bughunt.core.naming import words
from bughunt.facts.schema.lookup import table_named
from bughunt.facts.sql.names import Field, field_of, is_ever_null, source_of_column, table_behind
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax.sql.model import Expr, Select, Source, conjuncts

_ONE_EACH = frozenset({"profiles", "settings", "details", "stats", "preferences", "totals", "summaries", "status"})


class Link(NamedTuple):
    """An equality between columns of two sources, written with `=` (`place` is that Expr) or with USING."""

    left: Field
    right: Field
    place: Expr | Source


def all_conditions(select: Select) -> list[Expr]:
    """The parts of WHERE and of every ON, outer joins' too."""
    return [*conjuncts(select.where), *(part for source in select.sources for part in conjuncts(source.on))]


@memoised
def links_in(repo: Repo, statement: Statement, select: Select) -> list[Link]:
    """Each link twice, once from either side."""
    found = []
    for condition in all_conditions(select):
        if condition.op == "=" and all(side.op == "column" for side in condition.args):
            left, right = (field_of(repo, statement, side) for side in condition.args)
            found += [Link(left, right, condition)] if left and right and left.source is not right.source else []
    for source in select.sources:
        for name in source.using:
            left, right = (
                next(_fields_named(repo, statement, side, name), None) for side in (source.earlier, [source])
            )
            found += [Link(left, right, source)] if left and right else []
    return [*found, *(Link(right, left, place) for left, right, place in found)]


def _fields_named(repo: Repo, statement: Statement, sources: list[Source], name: str) -> Iterator[Field]:
    for source in sources:
        if (table := table_behind(repo, statement, source)) and (column := table.column(name)):
            yield Field(source, table, column)


def keys_between(child: Table, parent: Table) -> list[ForeignKey]:
    return [key for key in child.foreign_keys if key.target.lower() == parent.name.lower()]


def key_lineage(repo: Repo, statement: Statement, field: Field) -> list[str]:
    """The column's own table, then those that its one-column foreign keys lead to; empty unless it is some key."""
    table: Table | None = field.table
    name, tables = field.column.name, [field.table.name.lower()]
    while table and (key := next((key for key in table.foreign_keys if key.columns == (name,)), None)):
        if not key.target:
            return []
        is_circular = key.target.lower() in tables
        tables.append(key.target.lower())
        table = None if is_circular else table_named(repo, key.target, statement.node.module.path)
        name = next(iter(key.target_columns or (table.primary_key if table else ())), "")
    is_own_key = field.table.primary_key == (field.column.name,)
    return tables if is_own_key else [f"{tables[0]}.{field.column.name}", *tables[1:]] if tables[1:] else []


def always_matches(repo: Repo, statement: Statement, source: Source) -> Source | None:
    """The earlier source that is sure to find a row here, as the join follows a key that is always set."""
    if len(conjuncts(source.on)) + len(source.using) != 1:
        return None
    for own, other, place in links_in(repo, statement, source.select):
        is_key = any(key.columns == (other.column.name,) for key in keys_between(other.table, own.table))
        if own.source is source and place in (source, source.on) and is_key and _is_always_set(repo, statement, other):
            return other.source if other.source in source.earlier else None
    return None


def _is_always_set(repo: Repo, statement: Statement, key: Field) -> bool:
    return key.column.is_nullable is not None and not is_ever_null(repo, statement, key)


@memoised
def equated_columns(repo: Repo, statement: Statement, source: Source, given: frozenset[Source]) -> frozenset[str]:
    """The source's columns that conditions set equal to one value, once a row of each of `given` is chosen."""
    select, names = source.select, set[str]()
    names.update(name for other in select.sources if other is source or other in given for name in other.using)
    for condition in [*select.conditions, *conjuncts(source.on), *(c for each in given for c in conjuncts(each.on))]:
        sides = [side.uncast for side in condition.args] if condition.op == "=" else []
        for own, other in zip(sides, reversed(sides), strict=True):
            if other.op != "any" and source_of_column(repo, statement, own) is source:
                read = (source_of_column(repo, statement, column) for column in other.columns())
                if all(each in given or (each and each.select is not select) for each in read):
                    names.add(own.name)
    return frozenset(names)


def multiplier_of(repo: Repo, statement: Statement, source: Source) -> Source | None:
    """A joined table that certainly can have many rows for one row of `source`."""
    select, single = source.select, frozenset([source])
    if table_behind(repo, statement, source) is None:
        listed = list(_children_by_name(repo, statement, select.sources[0]))
        siblings = [each for each in listed if each is not source] if source in listed else []
        return next(iter([*_children_by_name(repo, statement, source), *siblings]), None)
    verdicts: dict[Source, bool | None] = {}
    for _ in select.sources:
        verdicts = {
            other: is_one_row(repo, statement, other, single) for other in select.sources if other not in single
        }
        if not any(verdicts.values()):
            break
        single |= {other for other, is_one in verdicts.items() if is_one}
    links = (link for link in links_in(repo, statement, select) if link.right.source in single)
    linked = {link.left.source for link in links if not _is_polymorphic(link.left)}
    return next((other for other, is_one in verdicts.items() if is_one is False and other in linked), None)


def lists_children(repo: Repo, statement: Statement, many: Source) -> bool:
    """Whether `many` is joined by a key to its parent, and no other equality may narrow it to one row for each.

    A key that can be NULL often points at an optional attachment, of which each row has its own.
    """
    joins = links_in(repo, statement, many.select)
    links = [link for link in joins if link.left.source is many and not link.left.column.is_nullable]
    pinned = equated_columns(repo, statement, many, frozenset())
    return not pinned and any(
        any(key.columns == (own.column.name,) for key in keys_between(own.table, other.table))
        or (own.column.name, other.column.name) == (f"{other.table.name.removesuffix('s')}_id", "id")
        for own, other, _ in links
    )


def _is_polymorphic(field: Field) -> bool:
    """`media_id` beside `media_type` can have no unique key of its own, even where there is one row for each."""
    stem = words(field.column.name)[:-1]
    return bool(stem) and any(words(name) == (*stem, "type") for name in field.table.columns)


def _children_by_name(repo: Repo, statement: Statement, parent: Source) -> Iterator[Source]:
    """With no schema, `JOIN items ON items.order_id = orders.id` is taken to give many items for an order."""
    for other in parent.select.sources:
        sides = {side.label for side in other.on.args} if other.on and other.on.op == "=" else set()
        key = f"{other.name}.{(parent.table or '').removesuffix('s')}_id"
        is_listing = other.table and other.table.endswith("s") and _ONE_EACH.isdisjoint(words(other.table))
        if sides == {key, f"{parent.name}.id"} and is_listing and table_behind(repo, statement, other) is None:
            tests = (test for test in parent.select.conditions if test is not other.on)
            if not any(each.qualifier == other.name for test in tests for each in test.columns()):
                yield other


def is_one_row(repo: Repo, statement: Statement, source: Source, given: frozenset[Source]) -> bool | None:
    table = table_behind(repo, statement, source)
    if table is None:
        return None
    names = [name for name in sorted(equated_columns(repo, statement, source, given)) if table.column(name)]
    return table.is_unique(names, partly=True) if table.indexes else None
