from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, mentions_in, options_of, rule, variable_of, words
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sockets import effect_around
from bughunt.api.state import broad_refreshes, client_queries, refreshes_in

_REFILLS = Pattern(r"submit|open|visible|show")
_EDITS = frozenset({"update", "edit", "save", "rename"})


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=ir.Function)
def stale_client_query(component: ir.Function, repo: Repo) -> Iterator[Finding]:
    """A component edits a record and invalidates other queries on it, but not the one that it shows.

    Why it breaks: the client keeps serving the cached record, so the form shows the values from before the edit.

    Fires on: a component with an update mutation and a query of one record on the same router, which invalidates only
    that router's other queries. In a grown project, it is low for a form or state that is filled only when the record
    arrives, and so goes on showing what was typed, and for a query whose result is never read.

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
            is_harmless = _keeps_edits(component) or _is_unread(query.node, component)
            yield Finding(
                nearby[0].node,
                bug=f"after `{edit.label}`, `{nearby[0].label}` is invalidated but `{query.label}`, which "
                f"`{component.name}` shows, is not",
                trigger=f"save an edit, then open `{component.name}` again: it shows the values from before",
                remedy=f"invalidate `{query.label}` too",
                subject=query.label,
                related=[(query.node, "the stale query")],
                severity=Severity.LOW if is_harmless and not is_in_full_sight(repo, component) else None,
            )


def _is_unread(query: ir.Node, component: ir.Function) -> bool:
    names = query.parent.target.find(ir.Name) if isinstance(query.parent, ir.Assign) else []
    mentions = ((name, each) for name in names for each in mentions_in(component, name.id) if isinstance(each, ir.Name))
    return bool(names) and not any(variable_of(each) is variable_of(name) for name, each in mentions)


def _keeps_edits(component: ir.Function) -> bool:
    """Its form or state is filled only by an effect, which neither saving nor opening runs again."""
    calls = component.find(ir.Call, deep=True)
    resets = [effect_around(call) for call in calls if call.name == "reset"]
    setters = (effect_around(call) for call in calls if words(call.name)[:1] == ("set",))
    effects = resets or [each for each in setters if each]
    causes = (each.args[-1].text if each else "submit" for each in effects)
    return bool(effects) and not any(map(_REFILLS.search, causes))
