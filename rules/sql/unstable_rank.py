from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.schema import tied_keys
from bughunt.api.sql import Statement, sees_current_schema, sql_statements

_NUMBERS_ROWS = Pattern(r"\b(row_number|ntile)\s*\(")


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=sql_statements)
def unstable_rank(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """Rows are numbered over an order that leaves ties, and the numbers are kept or shown.

    Why it breaks: `row_number()` numbers tied rows in whatever order they are read, so they swap places between runs.

    Fires on: `row_number()` or `ntile()` over one table, whose order, partition and filters hold no unique key.
    In a grown project it is low unless the numbers are stored.

    Quiet on: `rank()`; a number within partitions or over totals, unless it is stored; and migrations, which run once.
    """
    if not _NUMBERS_ROWS.search(statement.text) or not statement.is_whole or not sees_current_schema(statement):
        return
    is_stored = any(select.kind in ("insert", "update") for select in statement.selects)
    for call in (expr for expr in statement.exprs if expr.op == "call" and expr.name in ("row_number", "ntile")):
        keys, sources = [key.expr for key in call.order], call.select.sources
        if len(sources) != 1 or not keys or ((call.partition or call.select.group) and not is_stored):
            continue
        if tied_keys(repo, statement, call.select, [*keys, *(call.partition or ())]):
            table, order = sources[0].table, statement.quoted(keys[0])
            yield Finding(
                statement.at(call),
                bug=f"rows of `{table}` are numbered by {order}, which is not unique",
                trigger=f"two rows of `{table}` tie on it: they can swap numbers from one run to the next",
                remedy=f"end the window's ORDER BY with the primary key of `{table}`",
                subject=statement.subject(table or ""),
                severity=None if is_stored or is_in_full_sight(repo, statement.node) else Severity.LOW,
            )
