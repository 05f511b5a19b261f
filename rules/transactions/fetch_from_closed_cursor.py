from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    always_before,
    dotted,
    ir,
    next_call,
    origin_of,
    place_of,
    reaching,
    rule,
    source_of,
    string_of,
    unawaited,
)
from bughunt.api.queries import query_of
from bughunt.api.transactions import controls_in

_FETCHES = frozenset({"fetchone", "fetchall", "fetchmany"})
_RETURNING = Pattern(r"\breturning\b")


@rule(seam=Seam.TRANSACTIONS, severity=Severity.HIGH, on=ir.Call)
def fetch_from_closed_cursor(fetch: ir.Call, repo: Repo) -> Iterator[Finding]:
    """Rows are fetched from a cursor that is no longer open.

    Why it breaks: the driver raises in place of returning the rows.

    Fires on: a fetch after the cursor's `with` block, or after the cursor or its connection is closed; a fetch from a
    named cursor after a commit; on SQLite, a commit while `RETURNING` rows are unread.

    Quiet on: a fetch after `commit()` from an ordinary cursor, which works; a named cursor with `withhold`.
    """
    if fetch.name not in _FETCHES or not isinstance(fetch.receiver, ir.Name):
        return
    bindings = reaching(fetch.receiver)
    source = source_of(bindings[0]) if len(bindings) == 1 else None
    made = unawaited(source) if source else None
    if not isinstance(made, ir.Call) or made.name != "cursor" or made.scope is not fetch.scope:
        return
    if closed := _closed_by(repo, bindings[0].site, made, fetch):
        yield Finding(
            fetch,
            bug=f"`{dotted(fetch)}` comes after {closed[1]}",
            trigger=f"any call of {place_of(fetch)} that gets to line {fetch.line}: the driver raises",
            remedy=f"move `{dotted(fetch)}` up, straight after the `execute`",
            subject=fetch.name,
            related=[(closed[0], "the rows are gone from here on")],
        )


def _closed_by(repo: Repo, site: ir.Node, made: ir.Call, fetch: ir.Call) -> tuple[ir.Node, str] | None:
    if isinstance(site, ir.With) and not site.contains(fetch):
        return made, "the `with` block that closes the cursor"
    cursor = dotted(fetch.receiver)
    between = [call for call in fetch.scope.find(ir.Call) if made.end <= call.start and always_before(call, fetch)]
    for call in between:
        if call.name == "close" and dotted(call.receiver) in (cursor, dotted(made.receiver)):
            return call, f"`{dotted(call)}`"
    sent = [
        call for call in between if call.name == "execute" and dotted(call.receiver) == cursor and not next_call(call)
    ]
    commit = next(
        (c for c in controls_in(repo, fetch.scope, "commit") if c in between and sent and sent[-1].end <= c.start), None
    )
    if commit is None:
        return None
    name = made.argument(0, "name")
    if made.argument(None, "withhold") is None and (string_of(name) or isinstance(name, ir.Template)):
        return commit, "the commit that closes its named cursor"
    query = query_of(repo, sent[-1])
    is_unread = query is not None and query.sql is not None and _RETURNING.search(query.sql.filled())
    is_refused = is_unread and origin_of(repo, made).startswith("sqlite3")
    return (commit, "a commit, which SQLite refuses while `RETURNING` rows are unread") if is_refused else None
