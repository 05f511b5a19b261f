from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    rule,
)
from bughunt.api.sql import Statement, bare_text_in, sql_statements, tautology_of


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def always_true_filter(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """A filter holds for every row.

    Why it breaks: the statement reads or changes all the rows that the filter was written to keep out.

    Fires on: a column compared with itself; `x <> 1 OR x <> 2`; `x = 1 OR 2`; `OR 1 = 1`; and `x IN (SELECT x FROM t)`
    where `t` has no `x`, so that the name means the outer row's own column. Also on `x = 'a' OR 'b'`, the same slip.

    Quiet on: `1 = 1` and `TRUE`, which start generated filters.
    """
    for select in statement.selects:
        for test in select.where.walk() if select.where else ():
            if bare := bare_text_in(test):
                yield Finding(
                    statement.at(bare),
                    bug=f"{statement.quoted(bare)} stands alone after OR, so it is compared with nothing",
                    trigger=f"any run of {statement.label}: PostgreSQL rejects it as a boolean, and MySQL and SQLite "
                    f"miss the rows that have {statement.quoted(bare)}",
                    remedy="list the alternatives with IN",
                    subject=statement.subject(bare.name),
                )
            elif tautology := tautology_of(repo, statement, test):
                table = select.sources[0].table or select.sources[0].name if select.sources else "the table"
                verb = {"update": "updated", "delete": "deleted"}.get(select.kind, "returned")
                yield Finding(
                    statement.at(test),
                    bug=f"{statement.quoted(test)} is always true: {tautology.reason}",
                    trigger=f"`{table}` has a row that the filter should keep out: {statement.label} has it {verb} too",
                    remedy=tautology.remedy,
                    subject=statement.subject(table, *(column.name for column in test.columns()[:1])),
                    severity=Severity.CRITICAL if select.kind in ("update", "delete") else None,
                )
