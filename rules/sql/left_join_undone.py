from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule, words
from bughunt.api.sql import (
    Expr,
    Source,
    Statement,
    always_matches,
    is_single_aggregate,
    rejection_of,
    source_of_column,
    sql_statements,
)

_TOP_ROW = Pattern(r"\blimit\s+1\b")
_LEFT_JOIN = Pattern(r"\bleft\s+(outer\s+)?join\b")


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=sql_statements)
def left_join_undone(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """A later condition removes the rows that a LEFT JOIN was there to keep.

    Why it breaks: where the join finds nothing its columns are NULL, and a WHERE or an inner join that tests one of
    them drops the row. The LEFT JOIN then acts as an inner join.

    Fires on: a filter on the joined table in WHERE, and an inner join from it.

    Quiet on: `IS NULL` branches, a deliberate `IS NOT NULL`, a join that always finds its row, and a lookup by a
    parameter through the joined table, unless the statement counts or defaults that table's columns.
    """
    if not _LEFT_JOIN.search(statement.text):
        return
    for source in (source for select in statement.selects for source in select.sources if source.join == "left"):
        condition = rejection_of(repo, statement, source)
        if condition is None or condition.op == "is not null" or always_matches(repo, statement, source):
            continue
        if _is_lookup(condition) and not _expects_missing_rows(repo, statement, source):
            continue
        if is_single_aggregate(source.select) or (source.select.group and _TOP_ROW.search(statement.text)):
            continue  # One total, or the largest of several, has no use for the rows that match nothing.
        kept, joined = source.earlier[0].table or source.earlier[0].name, source.table or source.name
        is_where = condition.clause == "where"
        yield Finding(
            statement.at(condition),
            bug=f"{statement.quoted(condition)} in {'WHERE' if is_where else 'an inner join'} "
            f"undoes the LEFT JOIN of `{joined}`",
            trigger=f"a row of `{kept}` has no match in `{joined}`: it is left out instead of kept with NULLs",
            remedy=f"move {statement.quoted(condition)} into the ON of `{joined}`"
            if is_where
            else f"make the join on {statement.quoted(condition)} a LEFT JOIN too",
            subject=statement.subject(joined),
            related=[(statement.at(source), "the LEFT JOIN")],
        )


def _is_lookup(condition: Expr) -> bool:
    """Rows are asked for by a value in the joined table, so nobody wants those that lack one."""
    tests = [each for each in condition.walk() if each.op in ("=", "in", "like")]
    keys = [test for test in tests if any(words(column.name)[-1:] in (("id",), ("key",)) for column in test.columns())]
    return any(each.op in ("param", "hole") for test in keys for each in test.walk())


def _expects_missing_rows(repo: Repo, statement: Statement, source: Source) -> bool:
    calls = (each for each in source.select.exprs if each.op == "call" and each.name in ("coalesce", "ifnull", "count"))
    return any(source_of_column(repo, statement, column) is source for call in calls for column in call.columns())
