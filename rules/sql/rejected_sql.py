from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sql import Statement, rejections_in, sql_statements


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def rejected_sql(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """SQL is well formed, but breaks one of the database's rules.

    Why it breaks: the database rejects the statement every time it runs.

    Fires on: an INSERT or UNION whose column counts differ; an aggregate or window function in WHERE; an alias declared
    twice. On PostgreSQL also: a column that is neither grouped nor aggregated; DISTINCT or DISTINCT ON that disagrees
    with ORDER BY; `SET alias.column`; LIMIT on an UPDATE or DELETE; FOR UPDATE with an aggregate or an outer join; and
    ON CONFLICT on columns with no unique index. In a grown project, what rests on a table's keys is low.

    Quiet on: SQL that bughunt cannot parse, statements with pieces chosen at run time, columns that depend on a grouped
    primary key or may do so, and PostgreSQL's rules where the database is another or is unknown.
    """
    for place, fault, remedy, is_certain in rejections_in(repo, statement):
        yield Finding(
            statement.at(place),
            bug=fault,
            trigger=f"any run of {statement.label}: the database rejects it at {statement.quoted(place)}",
            remedy=remedy,
            subject=statement.subject(fault),
            related=[(statement.query.node, "sent here")] if statement.query else [],
            severity=None if is_certain or is_in_full_sight(repo, statement.node) else Severity.LOW,
        )
