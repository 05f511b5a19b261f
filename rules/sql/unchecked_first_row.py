from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, callee_of, callers_of, ir, place_of, quoted, rule, user_of, words
from bughunt.api.migrations import is_migration
from bughunt.api.queries import Query, is_run_by_hand, query_of
from bughunt.api.routes import client_values_in
from bughunt.api.sql import can_match_nothing, first_row_of, first_unguarded, holders_of, is_dereferenced, is_item_taken

_READS = frozenset({"get", "find", "fetch", "load", "select", "lookup", "first", "latest", "last", "read", "query"})
_HABIT = 3


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=ir.Call)
def unchecked_first_row(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """The first row of a query is used with no check that there is one.

    Why it breaks: when nothing matches, `first()`, `fetchone()`, `findFirst()` and `rows[0]` give None or undefined,
    and taking a field from that throws.

    Fires on: such a result that is dereferenced or unpacked before anything tests it, also when a helper returns it.

    Quiet on: aggregates and plain INSERTs, which always give a row; a test of the row or of the row count; `?.` and
    `!`; a call that may insist on the row, such as `authorize(user, row)`; a handler for the resulting error; and
    scripts. Unless the client picks the row, also on a key taken from another row, a table of one row, and a helper
    that several callers trust.
    """
    query = query_of(repo, call)
    if query is None and (_READS.isdisjoint(words(call.name)) or not _first_failing(holders_of(call))):
        return
    row = first_row_of(repo, call)
    use = _first_failing(row.holders) if row else None
    if row is None or use is None or not can_match_nothing(repo, row.query):
        return
    if is_run_by_hand(call.module.path) or not _is_in_doubt(repo, call, row.query):
        return
    table = f"`{row.query.table}`" if row.query.table else "the query"
    user = user_of(use)[1]
    read = user if isinstance(user, ir.Member | ir.Index) else use
    yield Finding(
        use,
        bug=f"{quoted(read)} uses the first row of {table} with no check that there is one",
        trigger=f"no row of {table} matches in {place_of(row.query.node)}: "
        + ("there is no row, and this raises" if call.is_python else "there is no result, and this throws a TypeError"),
        remedy="test the result before using it, and handle the missing row",
        subject=row.query.table or "",
        related=[(call, "the row is read here"), (row.query.node, "the query")][: 1 if query else 2],
    )


def _is_in_doubt(repo: Repo, call: ir.Call, query: Query) -> bool:
    """Whether something shows that the row may really be missing."""
    is_direct = query.node is call
    given = (
        [*query.params, *filter(None, (each.value for each in query.filters))]
        if is_direct
        else [*call.args, *call.keywords]
    )
    if any(client_values_in(repo, each) for each in given):
        return True
    if any(words(member.name)[-1:] == ("id",) for each in given for member in each.find(ir.Member)):
        return False  # Another row refers to it.
    if is_direct:
        is_the_only_row = not (query.sql or query.conditions or query.filters or query.order) and query.is_whole
        return not is_the_only_row or is_migration(repo, call.module.path)
    helper = callee_of(repo, call)
    callers = callers_of(repo, helper) if helper else []
    trusting = [each for each in callers or () if _first_failing(holders_of(each))]
    return callers is not None and len(trusting) < _HABIT


def _first_failing(holders: list[ir.Node]) -> ir.Node | None:
    return first_unguarded(holders, (each for each in holders if is_dereferenced(each) or is_item_taken(each)))
