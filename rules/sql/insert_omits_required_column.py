from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.sql import Statement, omitted_columns, sql_statements

_INSERTS = Pattern(r"\binsert\s+into\b")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def insert_omits_required_column(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """A raw INSERT leaves out a NOT NULL column that has no default.

    Why it breaks: the column gets NULL, so the database refuses every row, even under `ON CONFLICT`.

    Fires on: an INSERT whose column list lacks such a column of a table that the migrations or a dump fully describe.

    Quiet on: a one-column primary key, a column that a trigger sets, `INSERT OR IGNORE`, MySQL, which may make up a
    value, and migrations, except for a table that the same one creates.
    """
    for insert in statement.selects if _INSERTS.search(statement.text) and statement.is_certain else ():
        if insert.kind == "insert" and (omitted := omitted_columns(repo, statement, insert)):
            table, listed = insert.sources[0], ", ".join(f"`{each.name}`" for each in omitted)
            yield Finding(
                statement.at(table),
                bug=f"the INSERT into `{table.table}` leaves out {listed}: NOT NULL, with no default",
                trigger=f"any run of {statement.label} that has a row to insert: the database refuses the NULL",
                remedy=f"give {listed} a value here, or a default in the schema",
                subject=statement.subject(table.name, omitted[0].name),
                related=[(omitted[0].node, "required from here")],
            )
