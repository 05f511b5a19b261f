from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, quoted, rule
from bughunt.api.queries import Query, is_in_full_sight, paged_queries
from bughunt.api.schema import gives_models, inflated_aggregate, model_of_query, paged_by_callers, repeating_join

_AGGREGATE_SIGNS = (b"Sum(", b"Count(", b"Avg(", b"func.sum", b"func.avg")


def _totals_and_pages(repo: Repo, module: ir.Module) -> list[ir.Call | Query]:
    has_totals = module.is_python and any(sign in module.source for sign in _AGGREGATE_SIGNS)
    calls = module.find(ir.Call, deep=True) if has_totals else ()
    return [
        *calls,
        *paged_by_callers(repo, module),
        *(query for query in paged_queries(repo, module) if query.sql is None),
    ]


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=_totals_and_pages)
def orm_join_fan_out(subject: ir.Call | Query, repo: Repo) -> Iterator[Finding]:
    """An ORM join repeats the rows that a sum adds up or a page is cut from.

    Why it breaks: each row appears once for every match on the many side. A total counts it that many times, a page
    holds fewer distinct rows than its size, and the page count is too high.

    Fires on: a sum or count beside an aggregate or a join over another to-many relation; and a paged query of one
    model that joins, filters through or includes a to-many relation with no DISTINCT or GROUP BY. A count is low
    unless it is in full sight, as many only say whether there are any. So is a page whose joined rows are filtered.

    Quiet on: `distinct=True`, subqueries, aggregates over the same relation, counts that are compared with zero, joins
    narrowed to one row, and TypeORM's `take` and `skip`.
    """
    if isinstance(subject, ir.Call):
        if found := inflated_aggregate(repo, subject):
            total, join = found
            is_count = isinstance(total, ir.Call) and total.name.lower() == "count"
            yield Finding(
                total,
                bug=f"the join of `{join.name}` repeats the rows under {quoted(total)}",
                trigger=f"a row has two of `{join.name}`: it is counted twice",
                remedy=f"aggregate `{join.name}` in a subquery or in a query of its own",
                subject=join.name,
                related=[(join.node, "the join to many rows")],
                severity=Severity.LOW if is_count and not is_in_full_sight(repo, total) else None,
            )
    elif gives_models(subject) and subject.offset and (table := model_of_query(repo, subject)):
        many = repeating_join(repo, table, subject)
        if many and (subject.is_whole or subject.offset is not subject.node):
            yield Finding(
                many.node,
                bug=f"pages of `{table.model}` are cut from a join with `{many.name}`, which repeats them",
                trigger=f"one `{table.model}` matches three of `{many.name}`: it counts as three rows",
                remedy=f"make the rows distinct, or test for `{many.name}` in a subquery",
                subject=f"{table.model} {many.name}",
                related=[(subject.offset, "paged here")],
                severity=Severity.LOW if many.is_sifted and not is_in_full_sight(repo, many.node) else Severity.MEDIUM,
            )
