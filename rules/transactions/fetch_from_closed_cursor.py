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


def _fetches(repo: Repo, module: ir.Module) -> Iterator[ir.Name]:
    """The names that rows are taken from, by a fetch, a loop or `list`."""
    if module.is_python and b"execute" in module.source:
        calls = module.find(ir.Call, deep=True)
        taken = [call.receiver for call in calls if call.name in _FETCHES]
        taken += [call.argument(0) for call in calls if dotted(call.callee) in ("list", "next")]
        taken += [loop.source for loop in module.find(ir.Loop, deep=True)]
        yield from (each for each in taken if isinstance(each, ir.Name))


@rule(seam=Seam.TRANSACTIONS, severity=Severity.HIGH, on=_fetches)
def fetch_from_closed_cursor(cursor: ir.Name, repo: Repo) -> Iterator[Finding]:
    """Rows are fetched from a cursor that is no longer open.

    Why it breaks: the driver raises in place of returning the rows.

    Fires on: a fetch or a loop after the cursor's `with` block, or after the cursor or its connection is closed; a
    fetch from a named cursor after a commit; on SQLite, a commit while `RETURNING` rows are unread.

    Quiet on: a fetch after `commit()` from an ordinary cursor, which works; a named cursor with `withhold`.
    """
    bindings = reaching(cursor)
    source = source_of(bindings[0]) if len(bindings) == 1 else None
    made = unawaited(source) if source else None
    if not isinstance(made, ir.Call) or made.scope is not cursor.scope or not _makes_cursor(repo, made):
        return
    if closed := _closed_by(repo, bindings[0].site, made, cursor):
        fetch = next_call(cursor)
        what = f"`{dotted(fetch)}`" if fetch else f"reading the rows of `{cursor.id}`"
        yield Finding(
            fetch or cursor,
            bug=f"{what} comes after {closed[1]}",
            trigger=f"any call of {place_of(cursor)} that gets to line {cursor.line}: the driver raises",
            remedy=f"fetch the rows of `{cursor.id}` straight after the `execute`",
            subject=fetch.name if fetch else "rows",
            related=[(closed[0], "the rows are gone from here on")],
        )


def _makes_cursor(repo: Repo, call: ir.Call) -> bool:
    """SQLite's `connection.execute` makes one too; other clients' results outlive their connection."""
    return call.name == "cursor" or (call.name == "execute" and origin_of(repo, call).startswith("sqlite3"))


def _closed_by(repo: Repo, site: ir.Node, made: ir.Call, fetch: ir.Name) -> tuple[ir.Node, str] | None:
    if isinstance(site, ir.With) and not site.contains(fetch):
        return made, "the `with` block that closes the cursor"
    cursor = fetch.id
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
    if isinstance(loop := fetch.parent, ir.Loop) and commit is None and _is_named(made):
        own = (c for c in controls_in(repo, fetch.scope, "commit") if dotted(c.receiver) == dotted(made.receiver))
        commit = next((each for each in own if loop.body.contains(each)), None)
    if commit is None:
        return None
    if _is_named(made):
        return commit, "the commit that closes its named cursor"
    query = query_of(repo, sent[-1])
    is_unread = query is not None and query.sql is not None and _RETURNING.search(query.sql.filled())
    is_refused = is_unread and origin_of(repo, made).startswith("sqlite3")
    return (commit, "a commit, which SQLite refuses while `RETURNING` rows are unread") if is_refused else None


def _is_named(made: ir.Call) -> bool:
    """A cursor that lives on the server, and only as long as its transaction."""
    name = made.argument(0, "name") if made.name == "cursor" else None
    return made.argument(None, "withhold") is None and bool(string_of(name) or isinstance(name, ir.Template))
