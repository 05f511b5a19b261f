from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, lineage, place_of, quoted, rule
from bughunt.api.queries import Query, distinct_queries, is_in_full_sight
from bughunt.api.schema import Table, model_of_query, table_of_model


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=distinct_queries)
def unjoined_model(query: Query, repo: Repo) -> Iterator[Finding]:
    """A query is filtered or sorted by a column of a model that it never joins.

    Why it breaks: for a filter, SQLAlchemy adds the other table with no join condition, so
    every row matches as soon as one row of the other table does. For an order, the database rejects the query.

    Fires on: such a column in a SQLAlchemy query that is wholly in sight, which is usually a slip for the query's
    own model. In a grown project a filter is low unless that model has a column of the same name, or no other table
    is named: a loose join by hand may only widen a set that the code can bear.

    Quiet on: any join, a condition that names both models, subqueries, and models that inherit from each other.
    """
    if (
        query.library != "sqlalchemy"
        or not (query.is_whole and query.is_run and query.model)
        or query.has_unread_filters
    ):
        return
    clauses = [*(each.node for each in query.filters), *(each.node for each in query.order)]
    columns = [(each, _column_in(each)) for each in clauses]
    strangers = [(clause, column) for clause, column in columns if column and column.base.text != query.model.text]
    if not strangers or query.has_step("join", "table", "subquery") or not (table := model_of_query(repo, query)):
        return
    for clause, column in strangers:
        other = table_of_model(repo, column.base)
        if other is None or not other.column(column.name) or _are_akin(repo, table, other):
            continue
        chosen = (each for role, call in query.steps if role in ("select", "eager", "other") for each in call.args)
        links = (each.text for each in query.conditions if query.model.text in each.text or ".c." in each.text)
        if any(column.base.text in text for text in (*(each.text for each in chosen), *links)):
            continue
        if any(column.base.text in each.node.text and each.value and _column_in(each.value) for each in query.filters):
            continue
        is_order = any(clause is each.node for each in query.order)
        is_slip = is_order or table.column(column.name) or len({each.base.text for _, each in strangers}) == 1
        yield Finding(
            column,
            bug=f"this query of `{table.model}` uses {quoted(column)}, but never joins `{other.model}`",
            trigger=f"{place_of(clause)} runs: the database rejects the order"
            if is_order
            else f"any one `{other.model}` satisfies {quoted(clause)}: it holds for every `{table.model}`",
            remedy=f"use a column of `{table.model}`, or join `{other.model}`",
            subject=f"{table.model} {other.model}.{column.name}",
            severity=None if is_slip or is_in_full_sight(repo, column) else Severity.LOW,
        )
        return


def _column_in(clause: ir.Node) -> ir.Member | None:
    """The `User.name` that a comparison or a sort key begins with."""
    while isinstance(clause, ir.Op | ir.Call):
        parts = (
            clause.operands if isinstance(clause, ir.Op) else [clause.receiver or clause.argument(0) or clause.callee]
        )
        clause = parts[0]
    is_column = isinstance(clause, ir.Member) and clause.base.text.rpartition(".")[2][:1].isupper()
    return clause if is_column and isinstance(clause, ir.Member) and not clause.name.isupper() else None


def _are_akin(repo: Repo, one: Table, other: Table) -> bool:
    if not isinstance(one.node, ir.Class) or not isinstance(other.node, ir.Class) or one.name == other.name:
        return True
    return one.node in lineage(repo, other.node) or other.node in lineage(repo, one.node)
