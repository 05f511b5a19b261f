from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, quoted, rule, user_of, words
from bughunt.api.queries import Query, is_in_full_sight, is_run_by_hand, query_of
from bughunt.api.sql import (
    can_match_nothing,
    first_failing,
    first_row_of,
    holders_of,
    is_in_doubt,
    is_known_to_be_missed,
)

_READS = frozenset({"get", "find", "fetch", "load", "select", "lookup", "first", "latest", "last", "read", "query"})
_ASSERTS = frozenset({"ensure", "assert", "require"})


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=ir.Call)
def unchecked_first_row(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """The first row of a query is used with no check that there is one.

    Why it breaks: when nothing matches, `first()`, `fetchone()`, `findFirst()` and `rows[0]` give None or undefined,
    and taking a field from that throws.

    Fires on: such a result that is dereferenced or unpacked before anything tests it, also when a helper returns it.
    Where other code may have made sure of the row, it is low unless a helper's optional result is unpacked, or the
    client picks the row and the project expects a miss: by a later test, a handler, or the helper's other callers.

    Quiet on: aggregates and plain INSERTs, which always give a row; a test of the row or of the row count; `?.` and
    `!`; a call that may insist on the row, such as `authorize(user, row)`; a handler for the resulting error; and
    scripts. Unless the client picks the row, also on a key taken from another row, a row that constants pick, a
    helper that its other callers trust too, and a function that is long or that only the project's
    own code feeds. Also after a call such as `ensureOwner(id)` with the same key.
    """
    query = query_of(repo, call)
    if query is None and (_READS.isdisjoint(words(call.name)) or not first_failing(holders_of(call))):
        return
    row = first_row_of(repo, call)
    use = first_failing(row.holders) if row else None
    if row is None or use is None or not can_match_nothing(repo, row.query):
        return
    if is_run_by_hand(call.module.path) or not is_in_doubt(repo, call, row.query):
        return
    if _follows_assertion(call, row.query):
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
        severity=None if is_in_full_sight(repo, call) or is_known_to_be_missed(repo, call, row) else Severity.LOW,
    )


def _follows_assertion(call: ir.Call, query: Query) -> bool:
    """An earlier call such as `ensureOwner(id)` was given a value that the row is picked by."""
    keys = {each.value.text for each in query.filters if each.value and not isinstance(each.value, ir.Literal)}
    earlier = (each for each in call.scope.find(ir.Call) if each.end <= call.start)
    checks = (each for each in earlier if not _ASSERTS.isdisjoint(words(each.name)[:1]))
    return any(argument.text in keys for check in checks for argument in check.args)
