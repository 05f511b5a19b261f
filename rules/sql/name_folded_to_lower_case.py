from collections.abc import Iterator
from itertools import islice

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.sql import Statement, folded_names, sql_statements


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def name_folded_to_lower_case(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """SQL leaves the quotes off a table or column whose name has capitals.

    Why it breaks: PostgreSQL folds an unquoted name to lower case, and ORMs create theirs in quotes. `userId` then
    means `userid`, which does not exist.

    Fires on: an unquoted name that the migrations, a Prisma or Drizzle model, or a subquery spells with capitals.

    Quiet on: names that were created without quotes, SQLite and MySQL, and, in a project with several databases, a
    statement that quotes nothing.
    """
    for place, name in islice(folded_names(repo, statement), 1):
        yield Finding(
            statement.at(place),
            bug=f"`{name}` has no quotes, so PostgreSQL looks for `{name.lower()}`",
            trigger=f"any run of {statement.label} on PostgreSQL: `{name.lower()}` does not exist",
            remedy=f'write `"{name}"`',
            subject=statement.subject(name),
            related=[(statement.query.node, "sent here")] if statement.query else [],
        )
