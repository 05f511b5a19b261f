"""ORM joins that repeat the rows of a query's own model."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

from bughunt.concepts.queries.orm import query_held_by
from bughunt.concepts.queries.query import Query
from bughunt.concepts.tables.reading import last_name, vocabulary
from bughunt.concepts.tables.table import Table
from bughunt.facts.schema.lookup import model_of_query, with_migrations
from bughunt.facts.schema.models import table_of_model
from bughunt.facts.schema.relations import related_table, relation_of
from bughunt.facts.schema.rows import modules_calling, offered_queries
from bughunt.resolve.calls import callee_of
from bughunt.resolve.constants import items_of, options_of
from bughunt.resolve.dataflow import inputs_of
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_STEPS = ("annotate", "aggregate", "alias")


class Join(NamedTuple):
    name: str
    node: Node
    is_sifted: bool = False
    """Whether a filter picks among the joined rows, and so may leave one for each parent."""


class Aggregate(NamedTuple):
    call: ir.Call
    joins: frozenset[str]
    """The relations to many rows that it goes through."""
    counts_repeats: bool


def inflated_aggregate(repo: Repo, step: ir.Call) -> tuple[ir.Call, Join] | None:
    """A sum or count at this step of a query, and the join to many rows that is there for something else."""
    if step.name in _STEPS and step.receiver:
        return _inflated_by_another(repo, step)
    sums = [
        call
        for each in step.args
        for call in each.find(ir.Call)
        if dotted(call.callee).endswith(("func.sum", "func.avg"))
    ]
    summed = sums[0].argument(0) if sums and step.name in ("query", "select") else None
    if not isinstance(summed, ir.Member) or not (table := table_of_model(repo, summed.base)):
        return None
    last: Node = step
    while isinstance(last.parent, ir.Member) and isinstance(last.parent.parent, ir.Call):
        last = last.parent.parent
    query = query_held_by(repo, last)
    join = next(_joins_to_many(repo, table, query), None) if query else None
    grouped = (
        " ".join(each.text for step in query.steps if step.role == "group" for each in step.call.args) if query else ""
    )
    return (sums[0], join) if join and f"{join.name}." not in grouped else None


def _inflated_by_another(repo: Repo, step: ir.Call) -> tuple[ir.Call, Join] | None:
    kinds = vocabulary(repo, "django")["aggregates"]
    # `aggregate` after `annotate` runs over a subquery, so only annotations add up.
    query = query_held_by(repo, step.receiver) if step.receiver else None
    earlier = (
        [each.call for each in query.steps if each.role == "annotate"] if query and step.name != "aggregate" else []
    )
    calls = [
        call
        for each in (*earlier, step)
        for value in (*each.args, *each.keywords)
        for call in _aggregates_in(value, kinds)
    ]
    if len(calls) < 2 or not any(
        step.contains(call) and not (step.receiver and step.receiver.contains(call)) for call in calls
    ):
        return None
    whole = query_held_by(repo, step)
    table = model_of_query(repo, whole) if whole else None
    found = [
        Aggregate(
            call,
            many_relations_in(repo, table, f"{path}__pk" if table is None and call.name == "Count" else path),
            kinds[call.name] and not call.argument(None, "distinct"),
        )
        for call in calls
        if (path := string_of(call.argument(0))) and not _only_tells_if_any(call)
    ]
    pairs = ((one, other) for one in found if one.counts_repeats for other in found if other.joins - one.joins)
    return next(((one.call, Join(min(other.joins - one.joins), other.call)) for one, other in pairs), None)


def _only_tells_if_any(total: ir.Call) -> bool:
    """A count that its function compares with zero, which no repetition changes."""
    name = total.parent.key if isinstance(total.parent, ir.Field) and total.name == "Count" else None
    tests = (each for each in total.scope.find(ir.Field) if name and each.key in (name, f"{name}__gt"))
    return any(each.value.text == "0" for each in tests)


def _aggregates_in(node: Node | None, kinds: dict[str, bool]) -> list[ir.Call]:
    if isinstance(node, ir.Call) and node.name in kinds:
        return [node]
    is_own_query = node is None or (isinstance(node, ir.Call) and (node.name in _STEPS or node.name == "Subquery"))
    return (
        []
        if node is None or is_own_query
        else [call for child in node.children() for call in _aggregates_in(child, kinds)]
    )


def many_relations_in(repo: Repo, table: Table | None, lookup: str) -> frozenset[str]:
    """The beginnings of `a__b__c` that end in a relation to many rows. With no model, a plural name counts as one."""
    names, found = lookup.split("__"), set()
    for count, name in enumerate(names, 1):
        relation = relation_of(repo, table, name) if table else None
        is_plural = (
            table is None and count < len(names) and name.endswith("s") and not name.endswith(("ss", "us", "ings"))
        )
        if is_plural or (relation and relation.is_many):
            found.add("__".join(names[:count]))
        if table and not (table := related_table(repo, relation) if relation else None):
            break
    return frozenset(found)


def repeating_join(repo: Repo, table: Table, query: Query) -> Join | None:
    """A join to many rows in a query that neither groups them nor drops the repeats."""
    if query.has_step("distinct", "group", "annotate") or "distinct" in query.options:
        return None
    if table.library == "django":
        several = (
            each
            for each in query.filters
            if each.operator not in ("=", "!=", "isnull") and not each.operator.startswith("not")
        )
        return next(
            (Join(min(many), each.node) for each in several if (many := many_relations_in(repo, table, each.column))),
            None,
        )
    if table.library == "sequelize":
        return next(_counted_includes(repo, table, query), None) if query.node.name == "findAndCountAll" else None
    is_safe = table.library == "typeorm" and not any(step.call.name in ("limit", "offset") for step in query.steps)
    return None if is_safe else next(_joins_to_many(repo, table, query), None)


def paged_by_callers(repo: Repo, module: ir.Module) -> Iterator[Query]:
    """Joined queries that a model's class method returns and a caller pages, each with that call as its `offset`."""
    for method, query in offered_queries(repo, module):
        callers = (
            modules_calling(repo, method) if query.has_step("join") and not query.has_step("distinct", "group") else []
        )
        for pager in (
            call for each in callers for call in each.find(ir.Call, deep=True) if "paginat" in call.name.lower()
        ):
            sources = [each.value for each in inputs_of(pager.args[0]) if each.value] if pager.args else []
            is_fed = any(
                isinstance(each, ir.Call) and each.name == method.name and callee_of(repo, each) is method
                for each in sources
            )
            if is_fed and not any("distinct" in each.text or "group_by" in each.text for each in sources):
                page = copy(query)
                page.offset = pager
                yield page
                break


def _counted_includes(repo: Repo, table: Table, query: Query) -> Iterator[Join]:
    included = query.options.get("include")
    for item in items_of(repo, included) or filter(None, [included]):
        options = options_of(repo, item).values
        alias, model = (
            string_of(options.get("as") or options.get("association") or item),
            last_name(options.get("model") or item),
        )
        relations = [
            each for each in table.relations.values() if (each.name == alias if alias else each.target == model)
        ]
        if (
            relations
            and all(each.is_many for each in relations)
            and "separate" not in options
            and "where" not in options
        ):
            yield Join(relations[0].name, item)


def _joins_to_many(repo: Repo, table: Table, query: Query) -> Iterator[Join]:
    for call in (step.call for step in query.steps if step.role == "join" and step.call.args):
        name = last_name(call.args[0])
        relation = relation_of(repo, table, name) if name[:1].islower() and table.library != "drizzle" else None
        other = related_table(repo, relation) if relation else table_of_model(repo, call.args[0])
        if other is None or other is table:
            continue
        keys = [key.columns for key in other.foreign_keys if key.target == table.name]
        refers_back = any(key.target == other.name for key in table.foreign_keys)
        if relation.is_many if relation else keys and not refers_back:
            sieves = [each for each in query.filters if f"{other.model}." in each.node.text]
            fixed = any(each.operator == "=" and each.is_required for each in sieves)
            is_narrowed = fixed or (
                len(call.args) > 1 and call.args[1].text.count("==") + call.args[1].text.count("eq(") > 1
            )
            if not is_narrowed and not (keys and with_migrations(repo, other).is_unique(keys[0]) is not False):
                yield Join(other.model, call.args[0], is_sifted=bool(sieves))
