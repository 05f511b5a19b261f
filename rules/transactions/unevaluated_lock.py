from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, root_of, rule, variable_of
from bughunt.api.queries import Query, queries


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=queries)
def unevaluated_lock(query: Query, repo: Repo) -> Iterator[Finding]:
    """A locking query is built and never run.

    Why it breaks: a lazy query sends nothing until it is evaluated, so the code after it runs with no lock.

    Fires on: a `select_for_update()`, `with_for_update()` or `forUpdate()` chain that is dropped, or kept in a variable
    that nothing reads.

    Quiet on: `list(…)`, `.get()`, `.first()`, `await`, and a query that is returned or used later; a JavaScript
    function that cannot await, such as the callback that builds a subquery.
    """
    if not query.locks or query.is_run or query.node.function is None:
        return
    if not query.node.is_python and not query.node.function.is_async:
        return  # JavaScript's builders change in place, so it may be shaping one that its caller runs.
    user = query.node.parent
    holder = user.target if isinstance(user, ir.Assign) else root_of(query.node) if isinstance(user, ir.Block) else None
    variable = variable_of(holder) if holder else None
    is_local = (
        variable is not None and variable.scope is query.node.scope and isinstance(variable.own[0].site, ir.Assign)
    )
    is_used_later = variable is not None and is_local and any(query.node.end <= use.start for use in variable.uses)
    if (isinstance(user, ir.Block) or is_local) and not is_used_later:
        rows = f"`{query.table}` rows" if query.table else "rows"
        yield Finding(
            query.node.statement,
            bug=f"the query that should lock the {rows} is built but never run",
            trigger=f"two calls of {place_of(query.node)} at once: neither holds the {rows}, so both go on to write",
            remedy="evaluate it, with `list(…)` or `.first()`" if query.node.is_python else "await it",
            subject=query.table or "",
        )
