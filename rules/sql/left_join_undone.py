from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule, words
from bughunt.api.queries import is_in_full_sight, is_one_off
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

    Fires on: a filter on the joined table in WHERE, and an inner join from it. Authors often write LEFT where they mean
    an inner join, so in a grown project it is low unless the statement counts or defaults that table's columns for
    each kept row.

    Quiet on: `IS NULL` branches, a deliberate `IS NOT NULL`, a join that always finds its row, and a lookup by a
    parameter through the joined table or a grown project's migration or script, unless the statement counts or defaults
    that table's columns.
    """
    if not _LEFT_JOIN.search(statement.text):
        return
    for source in (source for select in statement.selects for source in select.sources if source.join == "left"):
        condition = rejection_of(repo, statement, source)
        if condition is None or condition.op == "is not null" or always_matches(repo, statement, source):
            continue
        is_expected = _expects_missing_rows(repo, statement, source)
        if (_is_lookup(condition) or _is_one_off_work(repo, statement)) and not is_expected:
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
            severity=None if is_expected or is_in_full_sight(repo, statement.node) else Severity.LOW,
        )


def _is_one_off_work(repo: Repo, statement: Statement) -> bool:
    return is_one_off(statement.node.module.path) and not is_in_full_sight(repo, statement.node)


def _is_lookup(condition: Expr) -> bool:
    """Rows are asked for by a value in the joined table, so nobody wants those that lack one."""
    tests = [each for each in condition.walk() if each.op in ("=", "in", "like")]
    keys = [test for test in tests if any(words(column.name)[-1:] in (("id",), ("key",)) for column in test.columns())]
    return any(each.op in ("param", "hole") for test in keys for each in test.walk())


def _expects_missing_rows(repo: Repo, statement: Statement, source: Source) -> bool:
    """It gives a default for the joined table's columns, or a count of them for each row of the first table."""
    select = source.select
    grouped = {source_of_column(repo, statement, select.meaning_of(key)) for key in select.group or ()}
    if select.having or source in grouped:
        return False
    names = ("coalesce", "ifnull", *(["count"] if select.sources[0] in grouped else []))
    calls = (each for each in select.exprs if each.op == "call" and each.name in names and each.clause == "output")
    given = (call.args[0] for call in calls if call.args and (call.name == "count" or call.args[-1].op == "literal"))
    read = (column for each in given if each.is_aggregate or select.group for column in each.columns())
    return any(source_of_column(repo, statement, column) is source for column in read)
