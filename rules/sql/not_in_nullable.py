from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.sql import Statement, null_cause, sql_statements

_NOT_IN_QUERY = Pattern(r"\bnot\s+in\s*\(\s*(select|with)\b")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements, is_unproven=True)
def not_in_nullable(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """`NOT IN` runs over a subquery whose column can be NULL.

    Why it breaks: one NULL in the list makes `NOT IN` unknown for every value, so the condition matches no row at all.

    Fires on: a subquery that selects a nullable column, or one from an outer join.

    Quiet on: a NOT NULL column, a subquery that filters the NULLs out, and `NOT EXISTS`.
    """
    if not _NOT_IN_QUERY.search(statement.text):
        return
    for test in (expr for expr in statement.exprs if expr.op == "not in" and len(expr.args) == 2):
        inner = test.args[1].query
        output = inner.output_at(0) if inner else None
        cause = null_cause(repo, statement, output.expr) if output else None
        if cause and cause.kind != "aggregate":
            yield Finding(
                statement.at(test.args[0]),
                bug=f"`NOT IN` runs over `{cause.expr.label}`, which can be NULL",
                trigger=f"{cause.when}: the condition on {statement.quoted(test.args[0])} then matches no row at all",
                remedy=f"use NOT EXISTS, or add `{cause.expr.label} IS NOT NULL` to the subquery",
                subject=statement.subject(cause.expr.name),
            )
