"""Cursors that rows are fetched from, and what closes them first."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.transactions.control import controls_in
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of
from bughunt.resolve.dataflow import source_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import origin_of
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before
from bughunt.syntax.shapes import dotted, next_call, string_of, unawaited

_FETCHES = frozenset({"fetchone", "fetchall", "fetchmany"})
_RETURNING = Pattern(r"\breturning\b")


def fetched_cursors(repo: Repo, module: ir.Module) -> Iterator[ir.Name | ir.Call]:
    """The names that rows are taken from, by a fetch, a loop or `list`, and the calls whose result is fetched from."""
    if module.is_python and module.holds(b"execute", b".fetch"):
        calls = module.find(ir.Call, deep=True)
        taken = [call.receiver for call in calls if call.name in _FETCHES]
        yield from (each for each in taken if isinstance(each, ir.Call))
        taken += [call.argument(0) for call in calls if dotted(call.callee) in ("list", "next")]
        taken += [loop.source for loop in module.find(ir.Loop, deep=True)]
        yield from (each for each in taken if isinstance(each, ir.Name))


def closing_of(repo: Repo, cursor: ir.Name | ir.Call) -> tuple[ir.Node, str] | None:
    """The step after which this use of the cursor has no rows, with words for it."""
    if isinstance(cursor, ir.Call):
        return _closed_by_helper(repo, cursor)
    bindings = reaching(cursor)
    source = source_of(bindings[0]) if len(bindings) == 1 else None
    made = unawaited(source) if source else None
    if not isinstance(made, ir.Call) or made.scope is not cursor.scope:
        return None
    if _makes_cursor(repo, made):
        return _closed_by(repo, bindings[0].site, made, cursor)
    is_fetched = (fetch := next_call(cursor)) is not None and fetch.name in _FETCHES
    return _closed_by_helper(repo, made) if is_fetched else None


def _closed_by_helper(repo: Repo, call: ir.Call) -> tuple[ir.Node, str] | None:
    """The helper's only result is the cursor of its own `with` block."""
    helper = callee_of(repo, call)
    results = [each.value for each in helper.find(ir.Return)] if helper and not helper.decorators else []
    sites = [each.site for each in reaching(results[0])] if len(results) == 1 and type(results[0]) is ir.Name else []
    made = sites[0].value if len(sites) == 1 and isinstance(sites[0], ir.With) else None
    is_cursor = isinstance(made, ir.Call) and made.name == "cursor"
    return (made, f"the `with` block of `{call.name}`, which closes the cursor") if made and is_cursor else None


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
