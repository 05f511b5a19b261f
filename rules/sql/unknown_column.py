from collections.abc import Iterator

from bughunt.api import Finding, Language, Repo, Seam, Severity, did_you_mean, ir, rule
from bughunt.api.queries import is_in_full_sight, is_one_off
from bughunt.api.sql import (
    Expr,
    Statement,
    sql_statements,
    table_behind,
    unknown_names,
)


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def unknown_column(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """SQL names a column or an alias that does not exist.

    Why it breaks: the database rejects the statement every time it runs.

    Fires on: a qualifier that no FROM or JOIN declares, and a column that none of the statement's tables, CTEs and
    subqueries has. In a grown project the second is low in SQL files, scripts and upgrade code, and for a table
    that another language defines, unless the column is taken from a CTE or subquery by its name.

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
            severity=None
            if name == column.qualifier or _is_self_evident(column) or _is_firm(repo, statement)
            else Severity.LOW,
            related=[(statement.query.node, "sent here")] if statement.query else [],
        )


def _is_self_evident(column: Expr) -> bool:
    """Read from the statement's own CTE or subquery, so that no schema of any day can supply it."""
    sources = [each for each in column.select.visible_sources if column.qualifier in ("", each.name)]
    outputs = (output.expr for each in sources if each.query for output in each.query.outputs)
    is_own = bool(sources) and all(each.query for each in sources) and all(each.op != "star" for each in outputs)
    return is_own and bool(column.qualifier)


def _is_firm(repo: Repo, statement: Statement) -> bool:
    """SQL files, scripts and home-made upgrades are often written for the schema of another day."""
    module = statement.node.module
    is_upgrade = module.mentions(b"alter table", b"migrat") or any(
        isinstance(each, ir.Function) and each.name in ("up", "down") for each in statement.node.ancestors()
    )
    tables = (table_behind(repo, statement, source) for select in statement.selects for source in select.sources)
    is_own = all(table.node.module.language in (module.language, Language.SQL) for table in tables if table)
    is_live = statement.query is not None and is_own and not is_upgrade and not is_one_off(module.path)
    return is_live or is_in_full_sight(repo, statement.node)
