from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.sql import Statement, slip_in, written_statements


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=written_statements)
def malformed_sql(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """SQL has a slip that no database accepts.

    Why it breaks: the statement is rejected every time it runs.

    Fires on: a comma before FROM, WHERE or a closing parenthesis; AND or OR with nothing on one side; a second WHERE;
    clauses out of order or after a semicolon; a missing FROM, SET, value or operator; AND between assignments; a
    misspelt keyword; a quote or parentheses that do not pair; and two string pieces joined with no space before a
    keyword. In DDL: a stray or missing comma, a missing semicolon, a rename with no TO, and `DROP VALUE` on an enum.

    Quiet on: SQL that bughunt merely cannot parse, strings that are built differently on different paths, and scripts
    for SQL Server, which needs no semicolons.
    """
    if slip := slip_in(statement):
        near = " ".join(statement.written[slip.start : slip.end].split())[:60]
        yield Finding(
            statement.between(slip.start, slip.end),
            bug=f"the SQL has {slip.fault}, at `{near}`",
            trigger=f"any run of {statement.label}: the database rejects it",
            remedy=f"correct the SQL at `{near}`",
            subject=statement.subject(slip.fault),
            related=[(statement.query.node, "sent here")] if statement.query else [],
        )
