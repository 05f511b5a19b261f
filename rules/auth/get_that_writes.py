from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    callee_of,
    conditions_at,
    definition_of,
    dotted,
    ir,
    rule,
    words,
)
from bughunt.api.queries import query_of
from bughunt.api.routes import (
    Route,
    caller_in,
    changes_in,
    client_input_in,
    client_values_in,
    delegates_of,
    is_open_by_design,
    is_plain_change,
    own_guards,
    reaches_of,
    routes,
    stems_from,
    trusts_cookie,
    unread_wrappers,
    uses_tokens,
)
from bughunt.api.sql import clauses_of

_COMMAND = Pattern(
    r"\b(delete|remove|destroy|update|change|set|transfer|approve|cancel|promote|grant|revoke|ban|disable|enable"
    r"|archive|toggle|publish)\b"
)
_GRAVE = Pattern(r"\b(delete|destroy|transfer|approve|promote|grant|revoke|ban)\b")
_ASKS_METHOD = Pattern(r"\.method\b|\.POST\b|is_valid\(|validate(_on_submit)?\(|csrf_?token|\.body\b|\.form\b")
_PARAMETER = Pattern(r"[:<{\[][^/]*")
_TRIFLE = Pattern(r"notification|progress|recent|seen|tour|theme|locale|language|dismiss|hide|prefer")
_MAY_WRITE = Pattern(r"delete|destroy|update|\.save\(")


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=routes, is_unproven=True)
def get_that_writes(route: Route, repo: Repo) -> Iterator[Finding]:
    """A GET request deletes or changes data.

    Why it breaks: CSRF protection skips GET, and browsers send it, with cookies, for any link, image or prefetch.

    Fires on: a GET route, or a view that never looks at the method, that deletes what its client names or owns,
    stores the client's text, or is named for a change (`/delete`, `approve_order`) and makes one.

    Quiet on: counters, logs and caches kept while reading; confirmation links and callbacks that carry a secret;
    routes authenticated by a token; a decorator that asks for the method or a form.
    Clearing a notification, or the like, is low; so is a lesser change that a
    helper makes, and a route whose guard may want a header.
    """
    handler = route.handler
    answers_get = route.method == "ANY" or "GET" in route.method.split(",")
    if not (route.method == "GET" or (answers_get and not _ASKS_METHOD.search(handler.text))):
        return
    plain_path = _PARAMETER.regex.sub("", route.path or "")
    name = " ".join(words(f"{plain_path} {handler.name}"))
    is_command = _COMMAND.search(name)
    if (
        not (is_command or _MAY_WRITE.search(handler.text))
        or is_open_by_design(repo, route)
        or uses_tokens(repo, route)
    ):
        return
    delegates = delegates_of(repo, route) if route.method != "GET" else []
    wrappers = (each.callee if isinstance(each, ir.Call) else each for each in route.wrappers if handler.is_python)
    if any(_ASKS_METHOD.search(definition_of(repo, each).text) for each in wrappers):
        return
    if any(each is None or _ASKS_METHOD.search(each.text) for each in delegates):
        return
    for call, kind in changes_in(repo, handler):
        is_harmful = (kind == "delete" and _is_aimed(repo, route, call)) or (
            kind == "update" and _stores_input(repo, call)
        )
        is_upkeep = any(holds and not client_values_in(repo, test) for test, holds in conditions_at(call))
        if (is_command and kind != "insert") or (is_harmful and not is_upkeep):
            is_firm = _is_grave(repo, route, call, name, is_harmful=is_harmful) and _is_forgeable(repo, route)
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


def _is_forgeable(repo: Repo, route: Route) -> bool:
    return trusts_cookie(repo, route) and bool(own_guards(repo, route) or not unread_wrappers(repo, route))


def _is_aimed(repo: Repo, route: Route, call: ir.Call) -> bool:
    is_callers = query_of(repo, call) is not None and caller_in(repo, call) is not None
    return is_callers or any(stems_from(repo, call, reach) for reach in reaches_of(repo, route))


def _stores_input(repo: Repo, call: ir.Call) -> bool:
    query = query_of(repo, call) if caller_in(repo, call) else None
    return query is not None and any(client_input_in(repo, each) for each in clauses_of(repo, query).written.values())
