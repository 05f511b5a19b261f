from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.sql import Expr, Source, Statement, names_in, sql_statements


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def ambiguous_column(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """An unqualified column is in two of the joined tables.

    Why it breaks: the database cannot tell which one is meant, and rejects the statement every time it runs.

    Fires on: a bare name that two sources have, and `USING (name)` where two tables to its left have that column.

    Quiet on: columns merged by USING or NATURAL, and ORDER BY or GROUP BY on the name of an output.
    """
    for select in (select for select in statement.selects if len(select.sources) > 1):
        if any(source.is_natural for source in select.sources):
            continue
        places: list[tuple[str, Expr | Source, list[Source]]] = [
            (name, source, _joined_to(source)) for source in select.sources for name in source.using
        ]
        places += [(each.name, each, _in_reach(each)) for each in select.exprs if _is_bare_column(each)]
        reported = set()
        for name, place, sources in places if statement.has_all_sources else ():
            holders = [
                each for each in sources if name not in each.using and name in names_in(repo, statement, each).known
            ]
            if len(holders) < 2 or name in reported:
                continue
            reported.add(name)
            first, second = (source.table or source.name for source in holders[:2])
            yield Finding(
                statement.at(place),
                bug=f"`{name}` is ambiguous: both `{first}` and `{second}` have it",
                trigger=f"any run of {statement.label}: the database rejects the reference to `{name}`",
                remedy=f"write `{holders[0].name}.{name}` or `{holders[1].name}.{name}`"
                + (" in an ON condition" if isinstance(place, Source) else ""),
                subject=statement.subject(name),
            )


def _joined_to(source: Source) -> list[Source]:
    """JOIN binds tighter than a comma."""
    earlier = source.earlier
    return earlier[max((index for index, each in enumerate(earlier) if each.join == "comma"), default=0) :]


def _is_bare_column(expr: Expr) -> bool:
    if expr.op != "column" or expr.qualifier or expr.clause in ("target", "from", "conflict"):
        return False
    is_output = expr.select.output_at(expr.name) or any(output.expr.op == "star" for output in expr.select.outputs)
    return not (is_output and expr.clause in ("order", "group", "having"))


def _in_reach(column: Expr) -> list[Source]:
    """An ON condition sees only the tables that are joined so far."""
    top = [column, *column.ancestors()][-1]
    return next(
        ([*source.earlier, source] for source in column.select.sources if source.on is top), column.select.sources
    )
