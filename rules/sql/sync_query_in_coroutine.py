from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, rule
from bughunt.api.queries import Query, queries
from bughunt.api.schema import allows_blocking_queries, is_overridden, queried_by


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def sync_query_in_coroutine(query: Query, repo: Repo) -> Iterator[Finding]:
    """A blocking Django query is sent straight from an `async def`.

    Why it breaks: Django refuses to use the database on a thread that runs an event loop, and raises
    `SynchronousOnlyOperation`.

    Fires on: `get`, `first`, `create`, `count` and the like in a coroutine's own body, and a plain `for` or `list`
    over a queryset there.

    Quiet on: `aget` and the other async methods, `async for`, nested functions, related managers, whose rows may have
    been prefetched, projects that set `DJANGO_ALLOW_ASYNC_UNSAFE`, and those whose Django may be older than 3.0.
    """
    call, function, user = query.node, query.node.function, query.node.parent
    if query.library != "django" or not (query.is_run and query.model and function and function.is_async):
        return
    is_lazy = call.name == "iterator" or isinstance(user, ir.Spread) or (isinstance(user, ir.Loop) and user.is_async)
    is_async = isinstance(user, ir.Await) or (call.name.startswith("a") and call.name not in ("all", "aggregate"))
    rows = None if is_lazy or is_async else queried_by(repo, call)
    if rows is None or is_overridden(repo, rows.table, call.name) or allows_blocking_queries(repo, call):
        return
    yield Finding(
        call,
        bug=f"`{rows.table.model}` is queried with the blocking `{call.name}` inside a coroutine",
        trigger=f"{place_of(call)} reaches this query: Django raises `SynchronousOnlyOperation`",
        remedy=f"await `a{call.name}` if there is one, loop with `async for`, or wrap the query in `sync_to_async`",
        subject=f"{rows.table.model} {call.name}",
    )
