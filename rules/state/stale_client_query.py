from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, options_of, rule, words
from bughunt.api.state import broad_refreshes, client_queries, refreshes_in

_EDITS = frozenset({"update", "edit", "save", "rename"})


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=ir.Function, is_unproven=True)
def stale_client_query(component: ir.Function, repo: Repo) -> Iterator[Finding]:
    """A component edits a record and invalidates other queries on it, but not the one that it shows.

    Why it breaks: the client keeps serving the cached record, so the form shows the values from before the edit.

    Fires on: a component with an update mutation and a query of one record on the same router, which invalidates only
    that router's other queries.

    Quiet on: invalidating the query or its whole router, refetching it, or reloading the page.
    """
    if not component.name[:1].isupper() or not component.module.holds(b"useMutation"):
        return
    edits = [
        each for each in client_queries(repo, component, "client_mutation") if _EDITS.intersection(words(each.key[-1]))
    ]
    refreshes = refreshes_in(repo, component) if edits else []
    if not refreshes or broad_refreshes(repo, component):
        return
    for query in client_queries(repo, component):
        edit = next((each for each in edits if each.key[:-1] == query.key[:-1]), None)
        nearby = [each for each in refreshes if each.key[:-1] == query.key[:-1]]
        keys = options_of(repo, query.node.argument(0)).values
        is_one_record = len(keys) == 1 and {"id"} < set(words(next(iter(keys)))) <= {"id", *words(query.key[0])}
        if (
            edit
            and nearby
            and (is_one_record or list(keys) == ["id"])
            and not any(each.covers(query) for each in refreshes)
        ):
            yield Finding(
                nearby[0].node,
                bug=f"after `{edit.label}`, `{nearby[0].label}` is invalidated but `{query.label}`, which "
                f"`{component.name}` shows, is not",
                trigger=f"save an edit, then open `{component.name}` again: it shows the values from before",
                remedy=f"invalidate `{query.label}` too",
                subject=query.label,
                related=[(query.node, "the stale query")],
            )
