from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, did_you_mean, rule
from bughunt.api.sql import Statement, all_tables, may_be_a_table, sees_current_schema, sql_statements, table_behind

_SYSTEM = Pattern(r"pg_|sqlite_|dual$|json_(each|tree)$|\w*(migration|schema_version|alembic|flyway)")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements, is_unproven=True)
def unknown_table(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """SQL names a table that the repository does not define.

    Why it breaks: the database rejects the statement every time it runs.

    Fires on: a name that is a letter or two from a table of the schema (high), and any other unknown name where the
    whole schema is written in SQL and fully read (medium).

    Quiet on: system tables, other namespaces, views and temporary tables that some file creates, names that other files
    query too, migrations, and repositories with no schema.
    """
    module = statement.node.module
    for source in (source for select in statement.selects for source in select.sources):
        name = source.table
        if name is None or source.namespace or _SYSTEM.match(name) or not sees_current_schema(statement):
            continue
        if table_behind(repo, statement, source) or (repo.before and table_behind(repo.before, statement, source)):
            continue
        tables = [] if may_be_a_table(repo, name, module) else all_tables(repo)
        if any(table.library == "sequelize" and name.lower().startswith(table.model.lower()[:-1]) for table in tables):
            continue  # Sequelize's plural of a model's name can be irregular.
        near = [table.name for table in tables if _is_near(name.lower(), table.name.lower())]
        if near or (tables and all(table.is_complete and not table.model for table in tables)):
            yield Finding(
                statement.at(source),
                bug=f"no migration, schema dump or model defines the table `{name}`",
                trigger=f"any run of {statement.label}: the database reports that `{name}` does not exist",
                remedy=f"correct the name, or add a migration that creates it.{did_you_mean(name, near)}",
                subject=statement.subject(name),
                severity=None if near else Severity.MEDIUM,
            )


def _is_near(name: str, known: str) -> bool:
    from difflib import SequenceMatcher

    return abs(len(name) - len(known)) <= 2 and SequenceMatcher(None, name, known).ratio() >= 0.8
