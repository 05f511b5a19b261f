from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    callee_of,
    dotted,
    ir,
    rule,
    words,
)
from bughunt.api.queries import query_of
from bughunt.api.routes import (
    Route,
    asks_method_elsewhere,
    changes_in,
    is_forgeable,
    is_open_by_design,
    is_plain_change,
    is_steered_by_client,
    is_upkeep,
    own_guards,
    routes,
    runs_on_get,
    uses_tokens,
)

_COMMAND = Pattern(
    r"\b(delete|remove|destroy|update|change|set|transfer|approve|cancel|promote|grant|revoke|ban|disable|enable"
    r"|archive|toggle|publish)\b"
)
_GRAVE = Pattern(r"\b(delete|destroy|transfer|approve|promote|grant|revoke|ban)\b")
_PARAMETER = Pattern(r"[:<{\[][^/]*")
_TRIFLE = Pattern(r"notification|progress|recent|seen|tour|theme|locale|language|dismiss|hide|prefer")
_MAY_WRITE = Pattern(r"delete|destroy|update|\.(save|commit)\(")


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=routes, is_unproven=True)
def get_that_writes(route: Route, repo: Repo) -> Iterator[Finding]:
    """A GET request deletes or changes data.

    Why it breaks: CSRF protection skips GET, and browsers send it, with cookies, for any link, image or prefetch.

    Fires on: a GET route, or a view that never looks at the method, that deletes or flags what its client names,
    stores the client's text, or is named for a change (`/delete`, `approve_order`) and makes one.

    Quiet on: counters, logs and caches kept while reading; confirmation links and callbacks that carry a secret;
    routes authenticated by a token; a decorator that asks for the method or a form.
    Clearing a notification, or the like, is low; so is a lesser change that a
    helper makes, and a route whose guard may want a header.
    """
    if not runs_on_get(route):
        return
    name = " ".join(words(f"{_PARAMETER.regex.sub('', route.path or '')} {route.handler.name}"))
    is_command = _COMMAND.search(name)
    if not (is_command or _MAY_WRITE.search(route.handler.text)):
        return
    if is_open_by_design(repo, route) or uses_tokens(repo, route) or asks_method_elsewhere(repo, route):
        return
    for change in changes_in(repo, route.handler):
        call, kind = change
        is_harmful = is_steered_by_client(repo, route, change)
        if (is_command and kind != "insert") or (is_harmful and not is_upkeep(repo, call)):
            is_firm = _is_grave(repo, route, call, name, is_harmful=is_harmful) and is_forgeable(repo, route)
            verb = "deletes" if kind == "delete" else "changes"
            yield Finding(
                call,
                bug=f"{route.label} answers GET, and `{dotted(call.callee)}` {verb} data",
                trigger=f"a logged-in user follows another site's link to {route.label}: "
                f"`{call.name}` runs with no CSRF check",
                remedy=f"accept only POST or DELETE for {route.label}, and submit it from a form",
                subject=route.label,
                related=[(route.node, "the route")],
                severity=None if is_firm else Severity.LOW,
            )
            return


def _is_grave(repo: Repo, route: Route, call: ir.Call, name: str, *, is_harmful: bool) -> bool:
    if _TRIFLE.search(f"{dotted(call.callee)} {route.name}") or not is_plain_change(repo, call):
        return False
    is_for_user = own_guards(repo, route) and not callee_of(repo, call)
    return is_harmful or bool(_GRAVE.search(name) or is_for_user or query_of(repo, call))
