from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, did_you_mean, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sql import (
    Statement,
    sql_statements,
    unknown_names,
)


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def unknown_column(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """SQL names a column or an alias that does not exist.

    Why it breaks: the database rejects the statement every time it runs.

    Fires on: a qualifier that no FROM or JOIN declares, and a column that none of the statement's tables, CTEs and
    subqueries has. In a grown project the second is low, as some of its schema may be made out of sight.

    Quiet on: tables that the schema does not fully describe, statements with pieces chosen at run time or, in a grown
    project, with several unknown columns, a routine's variables, and columns in migrations, which ran against an
    earlier schema.
    """
    for column, (name, bug, known) in unknown_names(repo, statement):
        yield Finding(
            statement.at(column),
            bug=bug,
            trigger=f"any run of {statement.label}: the database rejects `{column.label}`",
            remedy=f"correct `{name}`, or join the table that has it.{did_you_mean(name, sorted(known))}",
            subject=statement.subject(name),
            severity=None if name == column.qualifier or is_in_full_sight(repo, statement.node) else Severity.LOW,
            related=[(statement.query.node, "sent here")] if statement.query else [],
        )
