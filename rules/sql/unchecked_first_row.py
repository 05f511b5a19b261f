from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, quoted, rule, user_of, words
from bughunt.api.queries import is_in_full_sight, is_run_by_hand, is_small, query_of
from bughunt.api.sql import (
    can_match_nothing,
    first_failing,
    first_row_of,
    holders_of,
    is_miss_expected,
    is_optional_result_unpacked,
    is_picked_by_client,
    is_vouched_for,
)

_READS = frozenset({"get", "find", "fetch", "load", "select", "lookup", "first", "latest", "last", "read", "query"})


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=ir.Call)
def unchecked_first_row(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """The first row of a query is used with no check that there is one.

    Why it breaks: when nothing matches, `first()`, `fetchone()`, `findFirst()` and `rows[0]` give None or undefined,
    and taking a field from that throws.

    Fires on: such a result that is dereferenced or unpacked before anything tests it, also when a helper returns it.
    Where other code may have made sure of the row, the client must pick it, or a helper's optional result must be
    unpacked. The former is low unless a handler around the read shows that a miss is expected. In a grown project,
    a new function is also low unless the client picks the row.

    Quiet on: aggregates and plain INSERTs, which always give a row; a test of the row or of the row count; `?.` and
    `!`; a call that may insist on the row, such as `authorize(user, row)` or an earlier `ensureOwner(id)`; an id taken
    from another row; a row just inserted; a handler for the resulting error; and scripts.
    """
    query = query_of(repo, call)
    if query is None and (_READS.isdisjoint(words(call.name)) or not first_failing(holders_of(call))):
        return
    row = first_row_of(repo, call)
    use = first_failing(row.holders) if row else None
    if row is None or use is None or not can_match_nothing(repo, row.query):
        return
    if is_run_by_hand(call.module.path) or is_vouched_for(repo, call, row.query):
        return
    is_in_sight, is_picked = is_in_full_sight(repo, call), is_picked_by_client(repo, call, row.query)
    is_firm = (is_in_sight and (is_picked or is_small(repo))) or is_optional_result_unpacked(repo, call, row.query)
    if not (is_firm or is_in_sight or is_picked):
        return
    table = f"`{row.query.table}`" if row.query.table else "the query"
    user = user_of(use)[1]
    read = user if isinstance(user, ir.Member | ir.Index) else use
    yield Finding(
        use,
        bug=f"{quoted(read)} uses the first row of {table} with no check that there is one",
        trigger=f"no row of {table} matches in {place_of(row.query.node)}: "
        + ("there is no row, and this raises" if call.is_python else "there is no result, and this throws a TypeError"),
        remedy=f"before {quoted(read)}, test {quoted(use)} for {'None' if call.is_python else 'null or undefined'}, "
        f"and handle the missing row of {table}",
        subject=row.query.table or "",
        related=[(call, "the row is read here"), (row.query.node, "the query")][: 1 if query else 2],
        severity=None if is_firm or is_miss_expected(call, row.query) else Severity.LOW,
    )
