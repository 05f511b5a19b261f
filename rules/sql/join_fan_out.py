from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sql import (
    Expr,
    Select,
    Source,
    Statement,
    lists_children,
    multiplier_of,
    source_of_column,
    sql_statements,
)

_SUSPECT = Pattern(r"(?s)\b(sum|avg|count)\s*\(.*\bjoin\b|\bjoin\b.*\b(offset|limit)\b")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def join_fan_out(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """A join in raw SQL repeats the rows that a sum adds up or a page is cut from.

    Why it breaks: each row appears once for every match on the many side. A total counts it that many times, and a page
    holds fewer distinct rows than its size.

    Fires on: a SUM or AVG of a table's column beside a join to many rows; counts of two separate to-many joins, or,
    in full sight, a count of the repeated table's column; and a page that selects nothing from the many side, with no
    DISTINCT or GROUP BY. In a grown project it is low unless the many side is joined to a parent by a NOT NULL
    key, and by nothing more; an AVG is low too, as its weights may be meant.

    Quiet on: joins on a unique key, DISTINCT aggregates, sums that also use the many side, and groups by the many side.
    A sum of a CASE between constants counts the joined rows, and is quiet too.
    """
    for select in statement.selects if _SUSPECT.search(statement.text) and statement.is_whole else ():
        grouped = [column for key in select.group or () for column in select.meaning_of(key).columns()]
        for place, source, under in _repeatable(repo, statement, select) if len(select.sources) > 1 else ():
            many = multiplier_of(repo, statement, source)
            if many and not any(source_of_column(repo, statement, column) is many for column in grouped):
                is_listed = place.name != "avg" and lists_children(repo, statement, many)
                is_shown = is_listed or is_in_full_sight(repo, statement.node)
                yield Finding(
                    statement.at(place),
                    bug=f"the join of `{many.table}` repeats the rows of `{source.table}` under {under}",
                    trigger=f"a row of `{source.table}` matches two of `{many.table}`: it is counted twice",
                    remedy=f"aggregate `{many.table}` in a subquery, or test for it with EXISTS",
                    subject=statement.subject(source.name, many.name),
                    related=[(statement.at(many), "the join to many rows")],
                    severity=None if is_shown else Severity.LOW,
                )
                break


def _is_tally(call: Expr) -> bool:
    """As `SUM(CASE WHEN … THEN 1 ELSE 0 END)`, whose columns only choose among constants."""
    case = call.args[0].uncast if call.args else call
    if case.op != "case":
        return False
    results = [arm.args[-1] for arm in case.args if arm.op == "other" and arm.args]
    return bool(results) and all(each.op in ("literal", "null") for each in (*results, *_default_of(case)))


def _default_of(case: Expr) -> list[Expr]:
    return [last for last in case.args[-1:] if last.op != "other"]


def _repeatable(repo: Repo, statement: Statement, select: Select) -> Iterator[tuple[Expr, Source, str]]:
    def only_source(exprs: list[Expr]) -> Source | None:
        read = {
            source_of_column(repo, statement, e) for expr in exprs for e in expr.walk() if e.op in ("column", "star")
        }
        source = read.pop() if len(read) == 1 else None
        return source if source and source.table and source.select is select else None

    calls = [call for call in select.aggregates if not call.is_distinct and call.name in ("sum", "avg", "count")]
    calls = [call for call in calls if not _is_tally(call)]
    sources = {call: only_source([call]) for call in calls}
    counts_several = len({source for source in sources.values() if source}) > 1
    grouped = only_source(select.group or [])
    for call, source in sources.items():
        counts_own_rows = source is not grouped and bool(call.columns()) and is_in_full_sight(repo, statement.node)
        if source and (call.name != "count" or counts_several or counts_own_rows):
            yield call, source, statement.quoted(call)
    is_plain = not (select.is_distinct or select.distinct_on or select.aggregates or select.group)
    is_top = select.limit and select.limit.name != "1" and is_in_full_sight(repo, statement.node)
    cut = select.offset or (select.limit if is_top else None)
    if cut and is_plain and (source := only_source([output.expr for output in select.outputs])):
        yield cut, source, "LIMIT and OFFSET" if select.offset else "LIMIT"
