from collections.abc import Iterator

from bughunt.api import Finding, Instance, Repo, Seam, Severity, bindings_of, constant_of, ir, quoted, resolve, rule
from bughunt.api.queries import Query, distinct_queries
from bughunt.api.schema import dialect_of, model_of_query

_NEVER_BOOLEAN = frozenset({"str", "int", "float", "UUID", "UUID4", "date", "datetime"})


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=distinct_queries)
def is_given_a_value(query: Query, repo: Repo) -> Iterator[Finding]:
    """SQLAlchemy's `is_` is given an ordinary value.

    Why it breaks: it is sent as `column IS 'value'`. PostgreSQL and MySQL take only NULL, TRUE and FALSE after IS.
    SQLite takes anything, so tests often pass.

    Fires on: `is_` or `is_not` with a string, a number or an object, or with a variable on a column that is not
    boolean.

    Quiet on: None, booleans and projects that use only SQLite.
    """
    for each in query.filters:
        call, value = each.node, each.value
        if not (isinstance(call, ir.Call) and call.name in query.traits.get("identity_tests", ()) and value):
            continue
        if _is_ordinary(repo, query, each.column, value) and dialect_of(repo, call.module.path) != "sqlite":
            yield Finding(
                call,
                bug=f"`{each.column}` is compared with {quoted(value)} by `{call.name}`, which takes no such value",
                trigger=f"{quoted(value)} has a value: PostgreSQL rejects `{each.column} IS …` as a syntax error",
                remedy=f"compare `{each.column}` with `{'==' if each.operator == '=' else '!='}`",
                subject=f"{query.table}.{each.column}",
            )
            return


def _is_ordinary(repo: Repo, query: Query, name: str, value: ir.Node) -> bool:
    if (constant := constant_of(repo, value)) is not None:
        return not isinstance(constant, bool)
    if not isinstance(value, ir.Name | ir.Member):
        return False
    types = {each.annotation.name.rpartition(".")[2] for each in bindings_of(repo, value) if each.annotation}
    if types & _NEVER_BOOLEAN or isinstance(resolve(repo, value), Instance):
        return True
    table = model_of_query(repo, query)
    column = table.column(name) if table else None
    return bool(column and column.type and "bool" not in column.type)
