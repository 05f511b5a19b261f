from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, is_null, place_of, quoted, rule
from bughunt.api.queries import Query, queries
from bughunt.api.sql import bound_by, bound_value, conjuncts, field_of, none_source, stands_alone, statements_of


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=queries)
def nullable_parameter_compared(query: Query, repo: Repo) -> Iterator[Finding]:
    """A parameter that may be None is compared with `=` in raw SQL.

    Why it breaks: the driver binds None as NULL, and `column = NULL` is never true. The rows whose column is NULL are
    the ones that the caller asked for, and they are missed.

    Fires on: an optional or None-defaulted parameter, bound untested to `column = ?`, where the column is nullable or
    the schema is unknown. It is low in a function that is long or that the project already calls.

    Quiet on: a value that the code tests first, SQL that has an `IS NULL` branch for it, and a NOT NULL column.
    """
    listed, named = bound_by(repo, query)[1:3] if query.sql else (None, None)
    values = [*(listed or ()), *(named.values.values() if named else ()), *(query.sql.holes if query.sql else ())]
    if not any(map(none_source, values)):
        return
    for statement in statements_of(repo, query):
        handled = {each.args[0].uncast.name for each in statement.exprs if each.op in ("is null", "is not null")}
        for test in (each for select in statement.selects[:1] for each in conjuncts(select.where) if each.op == "="):
            column, parameter = sorted((side.uncast for side in test.args), key=lambda side: side.op != "column")
            value = bound_value(repo, query, statement, parameter)
            source = none_source(value) if value else None
            if not (value and source) or column.op != "column" or handled & {column.name, parameter.name}:
                continue
            field = field_of(repo, statement, column)
            if not (field.column.is_nullable if field else column.name != "id"):
                continue
            yield Finding(
                statement.at(test),
                bug=f"{quoted(value)} may be null, but `{column.label}` is compared with it by `=`",
                trigger=f"{place_of(query.node)} gets no {quoted(value)}: rows whose `{column.name}` is "
                f"NULL are missed",
                remedy=f"compare `{column.label}` by `IS NOT DISTINCT FROM` (`IS` in SQLite, `<=>` in MySQL)",
                subject=statement.subject(column.name),
                related=[(query.node, "sent here"), (source, "may be null")],
                severity=None if is_null(value) or stands_alone(repo, query.node) else Severity.LOW,
            )
