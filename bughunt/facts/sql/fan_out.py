"""Joins that repeat the rows under a sum or a page, in raw SQL and in ORM queries.

A model's `[aggregates]` table names the `steps` that take aggregates over `relation__column` paths, the aggregates
that are `joining`, and those of them that are `repeatable`: changed by a repeated row.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.orm_pages import paged_queries
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import traits_of
from bughunt.concepts.queries.statements import Statement, sql_statements
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.lookup import model_of_query, table_of
from bughunt.facts.schema.models import table_of_model
from bughunt.facts.schema.relations import relation_of
from bughunt.facts.sql.keys import keys_between, multiplier_of
from bughunt.facts.sql.names import source_of_column
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import quoted, string_of
from bughunt.syntax.sql.model import Expr, Select, Source

_SUSPECT = Pattern(r"(?s)\b(sum|count)\s*\(.*\bjoin\b|\bjoin\b.*\boffset\b")
_PLURAL = Pattern(r"\w*([^siu]s|_set)")


class FanOut(NamedTuple):
    """Each of the `repeated` rows appears once for each of its `many`, which spoils what is `under` the join."""

    node: Node
    repeated: str
    many: str
    under: str
    join: Node
    subject: str = ""


def fan_outs(repo: Repo, module: ir.Module) -> Iterator[FanOut]:
    for statement in sql_statements(repo, module):
        for select in statement.selects if _SUSPECT.search(statement.text) and statement.is_whole else ():
            yield from filter(None, [_in_select(repo, statement, select)]) if len(select.sources) > 1 else ()
    if module.is_python:
        steps = traits_of(repo, "aggregates", "steps")
        yield from filter(
            None, (_in_aggregates(repo, call) for call in module.find(ir.Call, deep=True) if call.name in steps)
        )
        yield from filter(None, (_in_page(repo, page) for page in paged_queries(repo, module)))


def _in_aggregates(repo: Repo, step: ir.Call) -> FanOut | None:
    calls = (call for each in (*step.args, *step.keywords) for call in each.find(ir.Call))
    joining, repeatable = (traits_of(repo, "aggregates", key) for key in ("joining", "repeatable"))
    own = [call for call in calls if call.name in joining and not _is_in_subquery(call, step)]
    paths = {call: path for call in own if (path := string_of(call.argument(0)))}
    relations = {call: path.partition("__")[0] for call, path in paths.items()}
    for call in (call for call in paths if call.name in repeatable and not call.argument(None, "distinct")):
        for other, relation in relations.items():
            if (
                relation != relations[call]
                and ("__" in paths[other] or other.name == "Count")
                and _is_to_many(repo, step, relation)
            ):
                return FanOut(call, paths[call], relation, quoted(call), other)
    return None


def _is_in_subquery(call: ir.Call, step: ir.Call) -> bool:
    holders = (each for each in call.ancestors() if isinstance(each, ir.Call) and each.name == step.name)
    return next(holders) is not step or any(
        isinstance(each, ir.Call) and each.name in ("Subquery", "Window")
        for each in call.ancestors()
        if step.contains(each)
    )


def _is_to_many(repo: Repo, step: ir.Call, name: str) -> bool:
    """By the model if it is known, and else by the plural."""
    query = query_of(repo, step)
    table = model_of_query(repo, query) if query else None
    relation = relation_of(repo, table, name) if table else None
    return relation.is_many if relation else table is None and bool(_PLURAL.fullmatch(name))


def _in_page(repo: Repo, query: Query) -> FanOut | None:
    joins = [step.call for step in query.steps if step.role == "join" and step.call.args]
    selected = next((step.call.args for step in query.steps if step.role == "select"), [])
    if not joins or len(selected) > 1 or not query.is_whole or query.has_step("distinct", "group"):
        return None
    table = table_of(repo, query)
    for join in joins if table else ():
        assert table
        target = join.args[0]
        relation = table.relations.get(target.name) if isinstance(target, ir.Member) else None
        other = None if relation else table_of_model(repo, target)
        keys = keys_between(other, table) if other and not keys_between(table, other) else []
        narrowing = [each.column for each in query.filters if each.operator == "="]
        is_many = other and keys and other.is_unique([*keys[0].columns, *filter(other.column, narrowing)]) is False
        if is_many or (relation and relation.is_many):
            return FanOut(join, table.model or table.name, target.text, "its pages", query.node)
    return None


def _in_select(repo: Repo, statement: Statement, select: Select) -> FanOut | None:
    grouped = [column for key in select.group or () for column in select.meaning_of(key).columns()]
    for place, source, under in _repeatable(repo, statement, select):
        many = multiplier_of(repo, statement, source)
        if many and not any(source_of_column(repo, statement, column) is many for column in grouped):
            names = (source.table or source.name, many.table or many.name)
            return FanOut(statement.at(place), *names, under, statement.at(many), statement.name)
    return None


def _repeatable(repo: Repo, statement: Statement, select: Select) -> Iterator[tuple[Expr, Source, str]]:
    def only_source(exprs: list[Expr]) -> Source | None:
        read = {
            source_of_column(repo, statement, e) for expr in exprs for e in expr.walk() if e.op in ("column", "star")
        }
        source = read.pop() if len(read) == 1 else None
        return source if source and source.table and source.select is select else None

    calls = [call for call in select.aggregates if not call.is_distinct and call.name in ("sum", "count")]
    sources = {call: only_source([call]) for call in calls}
    counts_several = len({source for source in sources.values() if source}) > 1
    for call, source in sources.items():
        if source and (call.name != "count" or counts_several):
            yield call, source, statement.quoted(call)
    is_plain = not (select.is_distinct or select.distinct_on or select.aggregates or select.group)
    if select.offset and is_plain and (source := only_source([output.expr for output in select.outputs])):
        yield select.offset, source, "LIMIT and OFFSET"
