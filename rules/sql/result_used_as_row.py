from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, quoted, rule, user_of
from bughunt.api.queries import Query, queries, query_of
from bughunt.api.schema import is_field_of_one_row, is_overridden, model_of_query, queried_by
from bughunt.api.sql import holders_of


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def result_used_as_row(query: Query, repo: Repo) -> Iterator[Finding]:
    """A query's list of rows, or its pair of a row and a flag, is used as if it were the row.

    Why it breaks: the list or pair has none of the row's fields, so the read raises in Python and gives `undefined`
    in JavaScript, and a value that is set on it is lost. A pair cannot be stored or looked up in place of the row.

    Fires on: a field or `save()` taken from the result of `filter`, `all`, `findAll`, `findMany` and the like; and the
    result of `get_or_create`, `update_or_create` or `findOrCreate` that is read from, or handed to another query as a
    value, without being unpacked.

    Quiet on: a variable that may hold something else, attributes that lists and querysets have themselves, and
    methods that the project's managers override.
    """
    call = query.node
    is_pair = call.name in query.traits.get("gives_pair", ())
    if query.sql or query.has_step("relation") or not (is_pair or (query.kind == "select" and query.rows == "many")):
        return
    for holder in holders_of(call):
        value, user = user_of(holder)
        is_read = isinstance(user, ir.Member) and user.base is value
        if not (_misuses_pair(repo, call, user) if is_pair else is_read and is_field_of_one_row(repo, query, user)):
            continue
        shape = "a pair of the row and a flag" if is_pair else "a list of rows"
        assert user is not None
        yield Finding(
            user,
            bug=f"`{call.name}` gives {shape}, but {quoted(user)} uses it as one row",
            trigger=f"{place_of(user)} reaches this: " + _outcome(user, is_pair),
            remedy="unpack the pair into the row and the flag" if is_pair else "fetch one row, or go through the list",
            subject=f"{query.table} {call.name}",
            related=[(call, "the query")],
        )
        return


def _outcome(user: ir.Node, is_pair: bool) -> str:
    setter = user.parent
    is_set = isinstance(setter, ir.Assign) and setter.target is user and setter.operator == "="
    if is_set and not (is_pair and user.is_python):
        return "the value is set on the result, and no row gets it"
    return "it raises" if user.is_python else "the field is undefined"


def _misuses_pair(repo: Repo, call: ir.Call, user: ir.Node | None) -> bool:
    if not call.is_python:
        query = query_of(repo, call)
        table = model_of_query(repo, query) if query and isinstance(user, ir.Member) else None
        return isinstance(user, ir.Member) and (user.name == "id" or bool(table and table.column(user.name)))
    taker = user.parent if isinstance(user, ir.Field) and "__" not in (user.key or "__") else None
    is_stored = isinstance(taker, ir.Call) and queried_by(repo, taker) is not None
    rows = queried_by(repo, call) if is_stored or isinstance(user, ir.Member) else None
    return rows is not None and not is_overridden(repo, rows.table, call.name)
