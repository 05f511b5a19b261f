from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    place_of,
    rule,
)
from bughunt.api.queries import Query, queries
from bughunt.api.sql import bound_by, parameter_fault


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def parameter_mismatch(query: Query, repo: Repo) -> Iterator[Finding]:
    """The values that a call passes do not fit its SQL's placeholders.

    Why it breaks: the driver or the database rejects the call every time it runs, or a value never reaches the SQL.

    Fires on: too few or too many values; a named placeholder with no value; a placeholder inside quotes; a style that
    the driver does not know; SQLAlchemy's `:name::type`; `IN $1`, a skipped number or a second statement, where
    PostgreSQL binds the values; and, in Python, a lone string where a tuple is needed, which PyMySQL alone accepts.

    Quiet on: value lists and SQL that are built at run time; surplus named values outside `bindparams`; a `%s` within
    a longer quoted text, such as `'%s days'`, which psycopg2 and other client-side drivers fill; a sketch with `...`;
    an INSERT that ends in a bare `VALUES`, whose rows are given apart; and other query languages, such as ClickHouse's.
    Also surplus values that the driver drops, as Node's `mysql` does in `query`, Sequelize in `replacements`,
    pg-promise always, and psycopg2 when the SQL has no placeholder.
    """
    if query.sql_node is None or (fault := parameter_fault(repo, query)) is None:
        return
    yield Finding(
        bound_by(repo, query).node,
        bug=fault.bug,
        trigger=f"any call of {place_of(query.node)} that gets here: the query on `{query.table}` {fault.outcome}",
        remedy=fault.remedy,
        subject=query.table or "",
        related=[(query.sql_node, "the SQL")],
    )
